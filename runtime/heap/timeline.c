/* Closing intervals, and merging points. */
#include "heap/timeline.h"

#include "common/files.h"
#include "common/kernel.h"
#include "heap/contexts.h"
#include "heap/mappings.h"
#include "heap/procfs.h"

#include <sys/resource.h>

enum {
    /* Closing an interval visits every context. With this, that takes about 2% of the time. */
    CONTEXTS_PER_MS = 1024,
    POINTS_AFTER_MERGING = HEAP_TIMELINE_POINTS * 3 / 4,
    FIRST_SAMPLE_INTERVAL = 4,
    /* Reading the resident memory takes some 20 µs. It is skipped if little has happened. */
    RESIDENT_INTERVAL = 8,
    RESIDENT_STEP = 1024 * 1024,
};

static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t due_ms; /* the end of the present interval */
    struct lock lock;
    uint64_t start_ms, closed_ms, width;
    uint64_t sample_interval, sample_count;
    uint64_t resident_ms, bytes_at_resident, resident_bytes, inherited_rss;
    size_t point_count;
    struct heap_point_record *points[HEAP_TIMELINE_POINTS];
} timeline;

/* Without /proc, a maximum that has risen since the start is that of this program. */
static uint64_t process_maximum(void)
{
    struct rusage usage = {0};
    if (!pmrt_is_confined)
        pmrt_syscall(SYS_getrusage, RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * KIB;
}

/* Returns the most that was resident since the last reading, as far as the kernel tells. */
static uint64_t read_resident(uint64_t ms)
{
    struct resident_memory resident = pmh_resident_memory();
    if (resident.most == 0 && process_maximum() > timeline.inherited_rss)
        resident.most = process_maximum();
    timeline.resident_ms = ms;
    pmh_process->rss_bytes = timeline.resident_bytes = resident.now;
    if (resident.most <= pmh_process->max_rss_bytes)
        return resident.now;
    /* The shadow is an eighth of the heap. */
    pmh_process->runtime_bytes =
        pmh_count_own_memory(0) + (INSTRUMENTED ? pmh_process->peaks[HEAP_BLOCKS].bytes / 8 : 0);
    return pmh_process->max_rss_bytes = resident.most;
}

static uint64_t resident_during(const struct heap_interval *point, uint64_t ms)
{
    const uint64_t bytes =
        point->levels[HEAP_BLOCKS].most_bytes + point->levels[HEAP_MAPPINGS].most_bytes;
    const bool has_moved = bytes > timeline.bytes_at_resident + RESIDENT_STEP ||
                           bytes + RESIDENT_STEP < timeline.bytes_at_resident;
    if (!has_moved && timeline.resident_ms > 0 && ms < timeline.resident_ms + RESIDENT_INTERVAL)
        return timeline.resident_bytes;
    timeline.bytes_at_resident = bytes;
    return read_resident(ms);
}

/* The samples that are due: they run from `first` to `count`, after the earlier ones were thinned.
 */
struct sampling {
    unsigned doublings;
    uint64_t first, count;
};

static struct sampling plan_samples(uint64_t ms)
{
    struct sampling plan = {.count = (ms - timeline.start_ms) / timeline.sample_interval};
    for (; plan.count > HEAP_SERIES_SAMPLES; plan.count /= 2)
        plan.doublings++;
    plan.first = timeline.sample_count >> plan.doublings;
    return plan;
}

static void sample(struct context *context, uint64_t live, struct sampling plan)
{
    if (!context->series && live > 0)
        context->series =
            pmh_record_add(HEAP_RECORD_SERIES, context_number(context), sizeof *context->series);
    if (!context->series)
        return;
    uint64_t *samples = context->series->samples;
    for (uint64_t i = 0; plan.doublings > 0 && i < plan.first; i++)
        samples[i] = samples[((i + 1) << plan.doublings) - 1];
    for (uint64_t i = plan.first; i < plan.count; i++)
        samples[i] = live;
}

/* Stores the context's share of the maximum, and returns its live bytes. */
static uint64_t add_up_shares(struct context *context, uint64_t epoch)
{
    const struct heap_tally_record *tallies[SHARD_COUNT + 1];
    int64_t live = 0, at_maximum = 0;
    for (size_t i = pmh_context_tallies(context, tallies); i-- > 0;) {
        const struct heap_live_share *share = &tallies[i]->share;
        /* Its thread may be at work. If that changes `live`, it has set the epoch before. */
        const int64_t now = __atomic_load_n(&share->live, __ATOMIC_ACQUIRE);
        live += now;
        at_maximum +=
            __atomic_load_n(&share->epoch, __ATOMIC_ACQUIRE) == epoch ? share->at_peak : now;
    }
    context->at_maximum = at_maximum > 0 ? (uint64_t)at_maximum : 0;
    return live > 0 ? (uint64_t)live : 0;
}

static void measure(struct heap_point_record *record, uint32_t count, uint64_t ms)
{
    const struct sampling plan = plan_samples(ms);
    for (uint32_t number = 1; number <= count; number++) {
        struct context *context = context_with_number(number);
        struct heap_level *level = &record->point.levels[context->kind];
        const uint64_t live = add_up_shares(context, pmh_process->peaks[context->kind].epoch);
        level->last_bytes += live;
        level->most_bytes += context->at_maximum;
        if (context->at_maximum > 0)
            heap_level_offer(level, record->sites[context->kind],
                             (struct heap_point_site){number, context->at_maximum});
        if (plan.doublings > 0 || plan.count > plan.first)
            sample(context, live, plan);
    }
    pmh_process->sample_interval = timeline.sample_interval <<= plan.doublings;
    pmh_process->sample_count = timeline.sample_count = plan.count;
}

/* If the process dies halfway, the shares are still there, and a reader does this again. */
static void keep_as_peak(const struct heap_level *level, unsigned kind, uint32_t count)
{
    for (uint32_t number = 1; number <= count; number++) {
        struct context *context = context_with_number(number);
        if (context->kind == kind && context->peak_bytes != context->at_maximum)
            context->record->peak_bytes = context->peak_bytes = context->at_maximum;
    }
    atomic_signal_fence(memory_order_release);
    pmh_process->peaks[kind].ms = level->most_ms;
    pmh_process->peaks[kind].bytes = level->most_bytes;
}

static void merge_points(struct heap_point_record *into, const struct heap_point_record *later)
{
    for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++) {
        if (later->point.levels[kind].most_bytes > into->point.levels[kind].most_bytes) {
            into->point.levels[kind] = later->point.levels[kind];
            for (size_t i = 0; i < HEAP_POINT_SITES; i++)
                into->sites[kind][i] = later->sites[kind][i];
        }
        into->point.levels[kind].last_bytes = later->point.levels[kind].last_bytes;
    }
    into->point.rss_bytes = heap_rule_max(into->point.rss_bytes, later->point.rss_bytes);
    into->point.end_ms = later->point.end_ms;
}

static uint64_t slice_of(uint64_t ms)
{
    return (ms - timeline.start_ms) / timeline.width;
}

/* Points merge if they lie in one slice of the new width, so a long pause stays a point of its own.
 */
static void double_width(void)
{
    timeline.width *= 2;
    size_t kept = 1;
    uint64_t kept_start = timeline.start_ms;
    for (size_t i = 1; i < timeline.point_count; i++) {
        struct heap_point_record *last = timeline.points[kept - 1];
        const struct heap_point_record *next = timeline.points[i];
        if (slice_of(kept_start) == slice_of(next->point.end_ms - 1) || timeline.width >> 62) {
            merge_points(last, next);
            continue;
        }
        kept_start = last->point.end_ms;
        if (kept++ < i)
            *timeline.points[kept - 1] = *next;
    }
    pmh_process->point_count = timeline.point_count = kept;
}

static void add_point(const struct heap_point_record *point)
{
    if (timeline.point_count == HEAP_TIMELINE_POINTS)
        while (timeline.point_count > POINTS_AFTER_MERGING)
            double_width();
    struct heap_point_record **slot = &timeline.points[timeline.point_count];
    if (!*slot && !(*slot = pmh_record_add(HEAP_RECORD_POINT, 0, sizeof **slot)))
        return;
    **slot = *point;
    __atomic_store_n(&pmh_process->point_count, ++timeline.point_count, __ATOMIC_RELEASE);
}

/* Nothing has changed between `end_ms` and `ms`, which is now. */
static void close_interval(uint64_t end_ms, uint64_t ms)
{
    struct heap_point_record record = {.record = {HEAP_RECORD_POINT, 0, sizeof record},
                                       .point.end_ms = end_ms};
    pmh_peak_hold();
    pmh_mappings_hold();
    const uint32_t count = context_count();
    measure(&record, count, ms);
    for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++) {
        struct heap_level *level = &record.point.levels[kind];
        level->most_ms =
            smaller(heap_rule_max(pmh_process->peaks[kind].rose_ms, timeline.closed_ms), end_ms);
        if (level->most_bytes > pmh_process->peaks[kind].bytes)
            keep_as_peak(level, kind, count);
    }
    pmh_mappings_restart();
    pmh_peak_restart();
    record.point.rss_bytes = resident_during(&record.point, ms);
    add_point(&record);
    timeline.closed_ms = end_ms;
}

static void schedule(uint64_t ms)
{
    const uint64_t slice = slice_of(ms + context_count() / CONTEXTS_PER_MS);
    store_relaxed(&timeline.due_ms, timeline.start_ms + (slice + 1) * timeline.width);
}

void pmh_timeline_start(void)
{
    timeline = (__typeof__(timeline)){.start_ms = pmh_process->start_ms,
                                      .closed_ms = pmh_process->start_ms,
                                      .width = 1,
                                      .sample_interval = FIRST_SAMPLE_INTERVAL,
                                      .inherited_rss = process_maximum()};
    schedule(timeline.start_ms);
}

void pmh_timeline_advance(uint64_t ms)
{
    if (pmh_process->last_ms < ms && pmh_process->ending == HEAP_ENDING_UNKNOWN)
        pmh_process->last_ms = ms;
    if (ms < load_relaxed(&timeline.due_ms) || !lock_try(&timeline.lock))
        return;
    const uint64_t due_ms = load_relaxed(&timeline.due_ms);
    if (ms >= due_ms) {
        close_interval(due_ms, ms);
        if (ms - due_ms >= due_ms - timeline.start_ms || ms - due_ms >= 2 * timeline.width)
            close_interval(ms, ms); /* the program has paused */
        schedule(ms);
    }
    lock_release(&timeline.lock);
}

void pmh_timeline_update(uint64_t ms)
{
    pmh_timeline_advance(ms);
    pmh_process->rss_bytes = read_resident(ms);
}

void pmh_timeline_freeze(void)
{
    lock_try(&timeline.lock); /* only a thread that a signal has interrupted can hold it */
}

void pmh_timeline_thaw(void)
{
    lock_release(&timeline.lock);
}
