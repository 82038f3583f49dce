/* Sorts the records of a process by context, and adds them up. */
#include "format/heap_snapshot.h"

/* What the records say of one context. */
struct entry {
    struct heap_snapshot_context context;
    const struct heap_census_record *census;
    const struct heap_histogram_record *histograms[2]; /* by of_census */
    int64_t at_peak;
    uint64_t live_births;
    uint64_t number; /* its place in the snapshot, from 1 */
};

struct builder {
    struct heap_snapshot *snapshot;
    const struct heap_snapshot_source *source;
    size_t counts[HEAP_RECORD_DEATH + 1]; /* of records, by kind */
    struct entry *entries;                /* by id; the first is a sink for unknown ids */
    size_t points_seen;
};

struct walk {
    const struct heap_snapshot_source *source;
    size_t chunk, offset;
    bool is_damaged;
};

static bool ends_in_nul(const char *text, uint64_t size, uint64_t room)
{
    return size > 0 && size <= room && text[size - 1] == '\0';
}

/* Whether a record holds all that its kind and its counts promise. */
static bool is_whole(const struct heap_record_header *record)
{
    static const size_t least_sizes[] = {
        [HEAP_RECORD_PROCESS] = sizeof(struct heap_process_record),
        [HEAP_RECORD_SEGMENT] = sizeof(struct heap_segment_record),
        [HEAP_RECORD_CONTEXT] = sizeof(struct heap_context_record),
        [HEAP_RECORD_TALLY] = sizeof(struct heap_tally_record),
        [HEAP_RECORD_CENSUS] = sizeof(struct heap_census_record),
        [HEAP_RECORD_HISTOGRAM] = sizeof(struct heap_histogram_record),
        [HEAP_RECORD_SERIES] = sizeof(struct heap_series_record),
        [HEAP_RECORD_POINT] = sizeof(struct heap_point_record),
        [HEAP_RECORD_LAUNCH] = sizeof(struct heap_launch_record),
        [HEAP_RECORD_DEATH] = sizeof(struct heap_death_record),
    };
    if (record->kind < HEAP_RECORD_PROCESS || record->kind > HEAP_RECORD_DEATH ||
        record->size < least_sizes[record->kind])
        return false;
    const uint64_t room = record->size - least_sizes[record->kind];
    const struct heap_process_record *process = (const void *)record;
    const struct heap_launch_record *launch = (const void *)record;
    const struct heap_context_record *context = (const void *)record;
    const struct heap_histogram_record *histogram = (const void *)record;
    switch (record->kind) {
    case HEAP_RECORD_PROCESS:
        return ends_in_nul(process->text, process->text_size, room) &&
               process->sample_count <= HEAP_SERIES_SAMPLES;
    case HEAP_RECORD_LAUNCH:
        return ends_in_nul(launch->text, launch->text_size, room);
    case HEAP_RECORD_SEGMENT:
        return ends_in_nul(((const struct heap_segment_record *)record)->path, room, room);
    case HEAP_RECORD_CONTEXT:
        return context->kind < HEAP_MEMORY_KINDS && context->depth <= room / sizeof(uint64_t);
    case HEAP_RECORD_HISTOGRAM:
        return histogram->of_census <= 1 && histogram->length <= room / sizeof(uint64_t);
    default:
        return true;
    }
}

static const struct heap_record_header *next_record(struct walk *walk)
{
    for (; walk->chunk < walk->source->chunk_count; walk->chunk++, walk->offset = 0) {
        const struct heap_chunk *chunk = walk->source->chunks[walk->chunk];
        const size_t start = sizeof *chunk + walk->offset;
        if (start >= chunk->used)
            continue;
        const struct heap_record_header *record = (const void *)((const char *)chunk + start);
        const uint64_t left = chunk->used - start;
        walk->is_damaged = left < sizeof *record || record->size > left ||
                           record->size % HEAP_RECORD_ALIGNMENT != 0 || !is_whole(record);
        if (walk->is_damaged)
            return NULL;
        walk->offset += record->size;
        return record;
    }
    return NULL;
}

static bool count_records(struct builder *builder)
{
    struct walk walk = {.source = builder->source};
    const struct heap_record_header *first = next_record(&walk);
    if (!first || first->kind != HEAP_RECORD_PROCESS)
        return false;
    builder->snapshot->process = (const void *)first;
    for (const struct heap_record_header *record; (record = next_record(&walk));)
        builder->counts[record->kind]++;
    return !walk.is_damaged;
}

static bool make_arrays(struct builder *builder)
{
    struct heap_snapshot *snapshot = builder->snapshot;
    const struct heap_snapshot_source *source = builder->source;
#define ALLOCATE(array, kind) \
    ((array) = source->allocate(source->allocator, (builder->counts[kind] + 1) * sizeof *(array)))
    /* NOLINTBEGIN(bugprone-sizeof-expression) */
    return ALLOCATE(builder->entries, HEAP_RECORD_CONTEXT) &&
           ALLOCATE(snapshot->contexts[HEAP_BLOCKS], HEAP_RECORD_CONTEXT) &&
           ALLOCATE(snapshot->contexts[HEAP_MAPPINGS], HEAP_RECORD_CONTEXT) &&
           ALLOCATE(snapshot->segments, HEAP_RECORD_SEGMENT) &&
           ALLOCATE(snapshot->points, HEAP_RECORD_POINT) &&
           ALLOCATE(snapshot->launches, HEAP_RECORD_LAUNCH) &&
           ALLOCATE(snapshot->deaths, HEAP_RECORD_DEATH);
    /* NOLINTEND(bugprone-sizeof-expression) */
#undef ALLOCATE
}

static struct entry *entry_of(const struct builder *builder, uint64_t id)
{
    return &builder->entries[id <= builder->counts[HEAP_RECORD_CONTEXT] ? id : 0];
}

static struct heap_tally_record tally_at_cut(struct heap_tally_record tally, uint64_t cut)
{
    if (cut == 0 || tally.cut.number != cut)
        return tally;
    tally.share.live = tally.cut.live;
    tally.live_blocks = tally.cut.live_blocks;
    tally.live_births = tally.cut.live_births;
    tally.short_lived_blocks = tally.cut.short_lived_blocks;
    tally.freed.alloc_count = tally.cut.freed_blocks;
    tally.freed.total_size = tally.cut.freed_bytes;
    return tally;
}

static void add_tally(const struct builder *builder, struct entry *entry,
                      const struct heap_tally_record *record)
{
    if (!entry->context.record)
        return;
    const struct heap_process_record *process = builder->snapshot->process;
    const struct heap_tally_record tally = tally_at_cut(*record, builder->source->cut);
    struct heap_extension_context *extension = &entry->context.extension;
    const uint64_t epoch = process->peaks[entry->context.record->kind].epoch;
    entry->at_peak =
        (int64_t)((uint64_t)entry->at_peak + (uint64_t)heap_share_at_peak(&record->share, epoch));
    entry->live_births += tally.live_births;
    extension->live_bytes += (uint64_t)tally.share.live;
    extension->live_blocks += tally.live_blocks;
    extension->short_lived_blocks += tally.short_lived_blocks;
    extension->min_size = heap_rule_min(extension->min_size, tally.min_size);
    extension->max_size = heap_rule_max(extension->max_size, tally.max_size);
    heap_block_join(&entry->context.sum, &tally.freed);
}

/* A process that died while it merged its points has left some of them twice. */
static void add_point(struct builder *builder, const struct heap_point_record *record)
{
    struct heap_snapshot *snapshot = builder->snapshot;
    uint64_t *count = &snapshot->extension.points.count;
    if (builder->points_seen++ < snapshot->process->point_count &&
        (*count == 0 || record->point.end_ms > snapshot->points[*count - 1].point.end_ms))
        snapshot->points[(*count)++] = *record;
}

static void add_record(struct builder *builder, const struct heap_record_header *record)
{
    struct heap_snapshot *snapshot = builder->snapshot;
    struct entry *entry = entry_of(builder, record->context);
    const struct heap_census_record *census = (const void *)record;
    const struct heap_histogram_record *histogram = (const void *)record;
    switch (record->kind) {
    case HEAP_RECORD_SEGMENT:
        snapshot->segments[snapshot->segment_count++] = (const void *)record;
        break;
    case HEAP_RECORD_CONTEXT:
        entry->context.record = (const void *)record;
        entry->context.extension.min_size = UINT64_MAX;
        break;
    case HEAP_RECORD_TALLY:
        add_tally(builder, entry, (const void *)record);
        break;
    case HEAP_RECORD_CENSUS:
        if (census->census > 0 && census->census == snapshot->process->census)
            entry->census = census;
        break;
    case HEAP_RECORD_HISTOGRAM:
        entry->histograms[histogram->of_census] = histogram;
        break;
    case HEAP_RECORD_SERIES:
        entry->context.samples = ((const struct heap_series_record *)record)->samples;
        break;
    case HEAP_RECORD_POINT:
        add_point(builder, (const void *)record);
        break;
    case HEAP_RECORD_LAUNCH:
        snapshot->launches[snapshot->launch_count++] = (const void *)record;
        break;
    case HEAP_RECORD_DEATH:
        snapshot->deaths[snapshot->death_count++] = (const void *)record;
        break;
    default:
        break;
    }
}

/* Tallies that were copied one after the other can add up to less than nothing. */
static uint64_t at_least_zero(uint64_t sum)
{
    return (int64_t)sum > 0 ? sum : 0;
}

/* Without a census, the live blocks are taken to be of one age. */
static void add_live_sums(struct entry *entry, uint64_t now_ms)
{
    const struct heap_extension_context *extension = &entry->context.extension;
    const uint64_t count = extension->live_blocks;
    if (count == 0)
        return;
    const uint64_t ages =
        heap_rule_min(at_least_zero(count * now_ms - entry->live_births), count * now_ms);
    const uint64_t age = ages / count;
    const struct heap_block live = {
        .alloc_count = count,
        .total_size = extension->live_bytes,
        .min_size = extension->min_size,
        .max_size = extension->max_size,
        .total_lifetime = ages,
        .min_lifetime = age,
        .max_lifetime = age,
        .alloc_timestamp = now_ms - age,
        .dealloc_timestamp = now_ms,
    };
    heap_block_join(&entry->context.sum, &live);
}

/* One that never changes says nothing of growth, and would only fill the file. */
static bool changes(const uint64_t *samples, uint64_t count)
{
    for (uint64_t i = 1; samples && i < count; i++)
        if (samples[i] != samples[0])
            return true;
    return false;
}

static void finish_context(struct entry *entry, uint64_t now_ms)
{
    struct heap_snapshot_context *context = &entry->context;
    struct heap_extension_context *extension = &context->extension;
    extension->live_blocks = at_least_zero(extension->live_blocks);
    extension->live_bytes = at_least_zero(extension->live_bytes);
    if (entry->census) {
        context->sum = entry->census->sum;
        extension->live_blocks = entry->census->live_blocks;
        extension->live_bytes = entry->census->live_bytes;
        extension->lost_blocks = entry->census->lost_blocks;
        extension->lost_bytes = entry->census->lost_bytes;
    } else if (context->record->kind == HEAP_BLOCKS) {
        add_live_sums(entry, now_ms);
    }
    const struct heap_histogram_record *histogram = entry->histograms[entry->census != NULL];
    context->sum.access_histogram_size = histogram ? histogram->length : 0;
    context->histogram = histogram ? histogram->counts : NULL;
    extension->alloc_count = context->sum.alloc_count;
    if (context->record->kind == HEAP_BLOCKS) {
        extension->min_size = context->sum.min_size;
        extension->max_size = context->sum.max_size;
    }
    extension->flags = context->record->flags;
}

/* A reader that knows nothing of HEAP_NO_ACCESS_COUNTS would take zero for cold. */
static void make_neither_hot_nor_cold(struct heap_block *sum)
{
    sum->min_lifetime_access_density = sum->max_lifetime_access_density = HEAP_NEUTRAL_DENSITY;
    sum->total_lifetime_access_density = HEAP_NEUTRAL_DENSITY * sum->alloc_count;
}

static void list_contexts(struct builder *builder)
{
    struct heap_snapshot *snapshot = builder->snapshot;
    struct heap_extension *extension = &snapshot->extension;
    for (size_t id = 1; id <= builder->counts[HEAP_RECORD_CONTEXT]; id++) {
        struct entry *entry = &builder->entries[id];
        if (!entry->context.record)
            continue;
        finish_context(entry, extension->duration);
        if (entry->context.sum.alloc_count == 0)
            continue;
        if (extension->flags & HEAP_NO_ACCESS_COUNTS)
            make_neither_hot_nor_cold(&entry->context.sum);
        const unsigned kind = entry->context.record->kind;
        snapshot->contexts[kind][snapshot->context_counts[kind]] = &entry->context;
        entry->number = ++snapshot->context_counts[kind];
    }
}

static bool is_listed(const struct entry *entry, unsigned kind)
{
    return entry->number > 0 && entry->context.record->kind == kind;
}

/* Series are numbered in the order in which they are written. */
static void number_series(struct builder *builder, unsigned kind, uint64_t *count)
{
    for (size_t id = 1; id <= builder->counts[HEAP_RECORD_CONTEXT]; id++) {
        struct heap_snapshot_context *context = &builder->entries[id].context;
        if (is_listed(&builder->entries[id], kind) &&
            changes(context->samples, builder->snapshot->extension.sample_count))
            context->extension.series = ++*count;
    }
}

/* Records that were copied while the process ran can show more live than at the maximum. */
static void raise_maximum_to_live(struct builder *builder, unsigned kind)
{
    struct entry *const end = &builder->entries[builder->counts[HEAP_RECORD_CONTEXT] + 1];
    uint64_t at_peak = 0, live = 0;
    for (const struct entry *entry = builder->entries + 1; entry < end; entry++) {
        if (is_listed(entry, kind)) {
            at_peak += at_least_zero((uint64_t)entry->at_peak);
            live += entry->context.extension.live_bytes;
        }
    }
    for (struct entry *entry = builder->entries + 1; live > at_peak && entry < end; entry++)
        if (is_listed(entry, kind))
            entry->at_peak = (int64_t)entry->context.extension.live_bytes;
}

/* Ends the present interval as the process would have. Returns the peak of the whole run. */
static struct heap_peak finish_level(struct builder *builder, struct heap_point_record *last,
                                     unsigned kind)
{
    const struct heap_peak *earlier = &builder->snapshot->process->peaks[kind];
    struct heap_level *level = &last->point.levels[kind];
    struct entry *const end = &builder->entries[builder->counts[HEAP_RECORD_CONTEXT] + 1];
    raise_maximum_to_live(builder, kind);
    level->most_ms = heap_rule_min(earlier->rose_ms, last->point.end_ms);
    for (const struct entry *entry = builder->entries + 1; entry < end; entry++) {
        if (!is_listed(entry, kind))
            continue;
        const uint64_t bytes = at_least_zero((uint64_t)entry->at_peak);
        level->most_bytes += bytes;
        level->last_bytes += entry->context.extension.live_bytes;
        heap_level_offer(level, last->sites[kind],
                         (struct heap_point_site){(uint64_t)(entry - builder->entries), bytes});
    }
    const bool is_peak = level->most_bytes > earlier->bytes;
    struct heap_peak peak = {.ms = is_peak ? level->most_ms : earlier->ms};
    for (struct entry *entry = builder->entries + 1; entry < end; entry++) {
        if (!is_listed(entry, kind))
            continue;
        entry->context.extension.peak_bytes =
            is_peak ? at_least_zero((uint64_t)entry->at_peak) : entry->context.record->peak_bytes;
        peak.bytes += entry->context.extension.peak_bytes;
    }
    return peak;
}

/* Turns ids into indices, and drops the sites whose contexts are missing. */
static void index_sites(const struct builder *builder, struct heap_point_record *record,
                        unsigned kind)
{
    struct heap_level *level = &record->point.levels[kind];
    const uint64_t count = heap_rule_min(level->site_count, HEAP_POINT_SITES);
    level->site_count = 0;
    for (uint64_t i = 0; i < count; i++) {
        const struct heap_point_site site = record->sites[kind][i];
        const struct entry *entry = entry_of(builder, site.index);
        if (is_listed(entry, kind))
            record->sites[kind][level->site_count++] =
                (struct heap_point_site){entry->number - 1, site.bytes};
    }
}

static void finish_timeline(struct builder *builder)
{
    struct heap_snapshot *snapshot = builder->snapshot;
    struct heap_extension *extension = &snapshot->extension;
    struct heap_point_record *last = &snapshot->points[extension->points.count++];
    last->point.end_ms = extension->duration;
    last->point.rss_bytes = snapshot->process->rss_bytes;
    const struct heap_peak peak = finish_level(builder, last, HEAP_BLOCKS);
    extension->peak_bytes = peak.bytes;
    extension->peak_ms = peak.ms;
    extension->peak_mapped_bytes = finish_level(builder, last, HEAP_MAPPINGS).bytes;
    for (struct heap_point_record *point = snapshot->points; point <= last; point++)
        for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++)
            index_sites(builder, point, kind);
}

static void describe_process(struct heap_snapshot *snapshot, uint64_t now_ms)
{
    const struct heap_process_record *process = snapshot->process;
    size_t path_size = 1;
    while (process->text[path_size - 1] != '\0')
        path_size++;
    snapshot->program = process->text;
    snapshot->command = process->text + path_size;
    const bool has_ended = process->ending != HEAP_ENDING_UNKNOWN;
    snapshot->extension = (struct heap_extension){
        .magic = HEAP_EXTENSION_MAGIC,
        .size = sizeof(struct heap_extension),
        .context_size = sizeof(struct heap_extension_context),
        .flags = process->flags,
        .run_id = process->run_id,
        .sequence = process->sequence + 1,
        .duration = has_ended ? process->last_ms : heap_rule_max(process->last_ms, now_ms),
        .stack_limit = process->stack_limit,
        .pid = process->pid,
        .parent_pid = process->parent_pid,
        .ending = process->ending,
        .ending_code = process->ending_code,
        .clock_origin = process->clock_origin,
        .start_ms = process->start_ms,
        .max_rss_bytes = process->max_rss_bytes,
        .runtime_bytes = process->runtime_bytes,
        .sample_interval = process->sample_interval,
        .sample_count = process->sample_count,
        .command.count = process->text_size - path_size,
    };
    if (process->census == 0) /* only a census reads the accesses of live blocks */
        snapshot->extension.flags |= HEAP_LIVE_BLOCKS_SUMMED | HEAP_NO_ACCESS_COUNTS;
}

enum heap_snapshot_result heap_snapshot_take(struct heap_snapshot *snapshot,
                                             const struct heap_snapshot_source *source)
{
    *snapshot = (struct heap_snapshot){0};
    struct builder builder = {.snapshot = snapshot, .source = source};
    if (!count_records(&builder))
        return HEAP_SNAPSHOT_DAMAGED;
    if (!make_arrays(&builder))
        return HEAP_SNAPSHOT_NO_MEMORY;
    describe_process(snapshot, source->now_ms);
    struct walk walk = {.source = source};
    for (const struct heap_record_header *record; (record = next_record(&walk));)
        add_record(&builder, record);
    list_contexts(&builder);
    uint64_t series_count = 0;
    for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++)
        number_series(&builder, kind, &series_count);
    snapshot->extension.samples.count = series_count * snapshot->extension.sample_count;
    finish_timeline(&builder);
    return HEAP_SNAPSHOT_TAKEN;
}
