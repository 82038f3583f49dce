#include "jobs/heap/collector.h"

#include "base/clock.h"
#include "jobs/heap/records.h"

#include <inttypes.h>
#include <unistd.h>

#define NO_PARENT SIZE_MAX

/* One program in one process. */
struct heap_member {
    uint64_t position; /* of its records */
    int32_t pid;
    bool can_watch, has_ended, is_collected;
    double alive_at;
    uint64_t max_rss_bytes; /* when it was last seen alive */

    /* A forked child reads its parent's stacks, so those stay until the child is collected. */
    size_t parent, open_children;
    VECTOR(struct store_block) chunks; /* to release */
};

/* A parent has learnt that a signal ended its child. */
struct heap_death {
    uint32_t pid, parent_pid, signal;
    uint64_t clock, max_rss_bytes;
};

static struct error *add_member(struct heap_collector *collector, uint64_t offset)
{
    struct store_entry entry;
    TRY(store_read(collector->store, offset, &entry, sizeof(entry)));
    struct heap_member member = {.position = offset + sizeof(entry),
                                 .pid = entry.process.pid,
                                 .can_watch = store_can_watch(collector->store, &entry.process),
                                 .parent = NO_PARENT};
    size_t parent;
    if (entry.process.parent_id && map_find(&collector->by_id, entry.process.parent_id, &parent)) {
        member.parent = parent;
        collector->members.items[parent].open_children++;
    }
    TRY_ALLOC(map_add(&collector->by_id, entry.process.id, collector->members.count));
    TRY_ALLOC(vector_push(&collector->running, collector->members.count));
    TRY_ALLOC(vector_push(&collector->members, member));
    return NULL;
}

static void release(struct heap_collector *collector, struct heap_member *member)
{
    while (member->is_collected && !member->open_children) {
        vector_for_each(chunk, &member->chunks)
            store_release(collector->store, chunk->offset, chunk->size);
        vector_destroy(&member->chunks);
        if (member->parent == NO_PARENT)
            return;
        struct heap_member *const parent = &collector->members.items[member->parent];
        member->parent = NO_PARENT;
        parent->open_children--;
        member = parent;
    }
}

static struct error *note_deaths(struct heap_collector *collector,
                                 const struct heap_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->death_count; i++) {
        const struct heap_death_record *const death = snapshot->deaths[i];
        TRY_ALLOC(
            vector_push(&collector->deaths,
                        (struct heap_death){death->pid, snapshot->extension.pid, death->signal,
                                            snapshot->extension.clock_origin + death->ms * 1000000,
                                            death->max_rss_bytes}));
    }
    return NULL;
}

/* Pids repeat, so it takes the first death of that child after the process had started. */
static struct heap_death death_of(const struct heap_collector *collector,
                                  const struct heap_extension *process)
{
    const uint64_t slack = 2000000; /* both times are rounded to milliseconds */
    const uint64_t start = process->clock_origin + process->start_ms * 1000000;
    const struct heap_death *first = NULL;
    vector_for_each(death, &collector->deaths)
        if (death->pid == process->pid && death->parent_pid == process->parent_pid &&
            death->clock + slack >= start && (!first || death->clock < first->clock))
            first = death;
    return first ? *first : (struct heap_death){0};
}

/*
 * A killed process cannot report its last resident memory, but its resource usage does. That also
 * covers its children, and what it was before an exec: another of our processes, or we ourselves.
 */
static void take_max_rss(const struct heap_collector *collector, uint64_t max_rss_bytes,
                         struct heap_extension *process)
{
    size_t unused;
    if (!map_find(&collector->parents, process->pid, &unused) &&
        (process->flags & HEAP_FORKED ||
         max_rss_bytes > MAX(collector->max_rss_bytes, process_max_rss(getpid()))))
        process->max_rss_bytes = MAX(process->max_rss_bytes, max_rss_bytes);
}

/* For a process that has not said how it ended. */
static void infer_ending(const struct heap_collector *collector, const struct heap_member *member,
                         const struct child *child, struct heap_extension *process)
{
    process->max_rss_bytes = MAX(process->max_rss_bytes, member->max_rss_bytes);
    if (member->can_watch && member->pid == child->pid) {
        process->ending = child->signal ? HEAP_ENDING_SIGNAL : HEAP_ENDING_EXIT;
        process->ending_code = (uint32_t)(child->signal ?: child->status);
        take_max_rss(collector, child->max_rss_bytes, process);
        return;
    }
    const struct heap_death death = death_of(collector, process);
    process->ending_code = death.signal;
    take_max_rss(collector, death.max_rss_bytes, process);
    const bool may_run = child->left_behind && !member->has_ended && !process->ending_code;
    process->ending = may_run ? HEAP_ENDING_RUNNING : HEAP_ENDING_SIGNAL;
}

/* A shell forks many children that only wait or call exec. */
static bool is_worth_a_dump(const struct heap_snapshot *snapshot)
{
    return !(snapshot->extension.flags & HEAP_FORKED) || snapshot->context_counts[HEAP_BLOCKS] ||
           snapshot->context_counts[HEAP_MAPPINGS] ||
           snapshot->extension.ending == HEAP_ENDING_SIGNAL;
}

/* If a process has damaged its records, it gets a warning and `records` stays without a snapshot.
 */
static struct error *read_records(const struct heap_collector *collector,
                                  struct heap_member *member, struct heap_records *records)
{
    struct error *const error =
        heap_records_read(records, collector->store->memory, member->position, member->alive_at);
    if (!error || error->code == ERROR_NO_MEMORY)
        return error;
    warning(collector->warnings, "process %" PRId32 " is left out: %s", member->pid,
            error->message);
    error_free(error);
    records->snapshot.process = NULL;
    member->is_collected = true;
    return NULL;
}

/* `child` is needed only if the process has not said how it ended. */
static struct error *collect(struct heap_collector *collector, struct heap_member *member,
                             const struct child *child)
{
    AUTO(heap_records) records = {0};
    TRY(read_records(collector, member, &records));
    struct heap_snapshot *const snapshot = &records.snapshot;
    if (!snapshot->process)
        return NULL;
    if (snapshot->extension.ending != HEAP_ENDING_UNKNOWN)
        TRY(note_deaths(collector, snapshot));
    else if (child)
        infer_ending(collector, member, child, &snapshot->extension);
    size_t unused;
    TRY_ALLOC(map_find(&collector->parents, snapshot->extension.parent_pid, &unused) ||
              map_add(&collector->parents, snapshot->extension.parent_pid, 0));
    collector->max_rss_bytes = MAX(collector->max_rss_bytes, snapshot->extension.max_rss_bytes);
    TRY(heap_launches_note(&collector->launches, snapshot));
    if (is_worth_a_dump(snapshot)) {
        TRY(heap_dumps_add(collector->dumps, snapshot));
        collector->dump_count++;
    }
    member->is_collected = true;
    if (!member->has_ended)
        return NULL;
    vector_for_each(chunk, &records.chunks)
        TRY_ALLOC(vector_push(&member->chunks, (struct store_block){.offset = (*chunk)->position,
                                                                    .size = (*chunk)->capacity}));
    release(collector, member);
    return NULL;
}

static bool has_told_its_ending(const struct heap_collector *collector,
                                const struct heap_member *member)
{
    struct heap_records_start start;
    return heap_records_peek(collector->store->memory, member->position, &start) &&
           start.process.ending != HEAP_ENDING_UNKNOWN;
}

/* One that was killed is left for the end, when its parent's records may name the signal. */
static struct error *look_at(struct heap_collector *collector, struct heap_member *member)
{
    const double now = seconds_now();
    const uint64_t max_rss_bytes = process_max_rss(member->pid);
    member->has_ended = process_has_ended(member->pid);
    if (member->has_ended)
        return has_told_its_ending(collector, member) ? collect(collector, member, NULL) : NULL;
    member->alive_at = now;
    member->max_rss_bytes = MAX(member->max_rss_bytes, max_rss_bytes);
    return NULL;
}

struct error *heap_collector_poll(struct heap_collector *collector)
{
    AUTO_FREE struct store_offsets offsets = {0};
    TRY(store_take_new(collector->store, &offsets));
    vector_for_each(offset, &offsets)
        TRY(add_member(collector, *offset));
    for (size_t i = collector->running.count; i--;) {
        struct heap_member *const member = &collector->members.items[collector->running.items[i]];
        if (member->can_watch)
            TRY(look_at(collector, member));
        if (member->has_ended || !member->can_watch)
            collector->running.items[i] = collector->running.items[--collector->running.count];
    }
    return NULL;
}

/* A parent that was killed, or still runs, may yet have seen a child die. */
static struct error *note_last_deaths(struct heap_collector *collector, struct heap_member *member)
{
    AUTO(heap_records) records = {0};
    TRY(read_records(collector, member, &records));
    return records.snapshot.process ? note_deaths(collector, &records.snapshot) : NULL;
}

struct error *heap_collector_finish(struct heap_collector *collector, const struct child *child)
{
    store_close(collector->store);
    TRY(heap_collector_poll(collector));
    vector_for_each(member, &collector->members) {
        if (member->is_collected)
            continue;
        if (has_told_its_ending(collector, member))
            TRY(collect(collector, member, child));
        else
            TRY(note_last_deaths(collector, member));
    }
    for (size_t i = collector->members.count; i--;) /* children first, for take_max_rss() */
        if (!collector->members.items[i].is_collected)
            TRY(collect(collector, &collector->members.items[i], child));
    return NULL;
}

void heap_collector_destroy(struct heap_collector *collector)
{
    vector_for_each(member, &collector->members)
        vector_destroy(&member->chunks);
    vector_destroy(&collector->members);
    vector_destroy(&collector->running);
    map_destroy(&collector->by_id);
    map_destroy(&collector->parents);
    vector_destroy(&collector->deaths);
    heap_launches_destroy(&collector->launches);
}
