#include "heap/codec/raw_extension.h"

enum {
    DIP_DIVISOR = 16, /* an interval that ends this part below its maximum gets a second point */
};

/* Copies an item out of a table, which a file need not have aligned. */
#define ITEM_OF(type, table, index)                                           \
    ({                                                                        \
        type item_;                                                           \
        memcpy(&item_, (table).data + (index) * sizeof(type), sizeof(item_)); \
        item_;                                                                \
    })

/* `in` is at the end of the paths, where the tables start. */
static struct error *find_table(struct cursor in, size_t dump_start,
                                struct heap_extension_table table, size_t item_size,
                                struct span *bytes)
{
    if (!table.count)
        return NULL;
    const size_t position = in.offset - dump_start;
    if (table.offset < position)
        return malformed_at(in.offset, "a table of the extension lies before its place");
    cursor_take(&in, table.offset - position);
    *bytes = cursor_take_array(&in, table.count, item_size);
    return cursor_check(&in, "a table of the extension");
}

static bool has_series(const struct heap_dump *dump, uint64_t number)
{
    return saturating_multiply(number, dump->extension.sample_count) <=
           dump->extension.samples.count;
}

static struct error *read_mappings(struct heap_dump *dump, struct span records, struct span frames,
                                   size_t offset)
{
    for (size_t i = 0; i < dump->extension.mappings.count; i++) {
        const struct heap_extension_mapping record =
            ITEM_OF(struct heap_extension_mapping, records, i);
        if (record.depth > frames.size / sizeof(uint64_t) || !has_series(dump, record.series))
            return malformed_at(offset, "a mapping's frames or samples are not in the extension");
        const struct heap_raw_mapping_context context = {
            record, span_slice(frames, 0, record.depth * sizeof(uint64_t))};
        frames = span_from(frames, context.addresses.size);
        TRY_ALLOC(vector_push(&dump->mappings, context));
    }
    return NULL;
}

static struct error *check_timeline(const struct heap_dump *dump, size_t offset)
{
    const size_t limits[HEAP_MEMORY_KINDS] = {dump->contexts.count, dump->mappings.count};
    size_t next_site = 0;
    for (size_t i = 0; i < dump->extension.points.count; i++) {
        const struct heap_interval interval = ITEM_OF(struct heap_interval, dump->intervals, i);
        for (size_t kind = 0; kind < HEAP_MEMORY_KINDS; kind++) {
            const uint64_t count = interval.levels[kind].site_count;
            if (count > HEAP_POINT_SITES || count > dump->extension.sites.count - next_site)
                return malformed_at(offset, "the timeline has more sites than the extension");
            for (const size_t end = next_site + count; next_site < end; next_site++) {
                const struct heap_point_site site =
                    ITEM_OF(struct heap_point_site, dump->interval_sites, next_site);
                if (site.index >= limits[kind])
                    return malformed_at(offset, "the timeline names a context that is not there");
            }
        }
    }
    return NULL;
}

static struct error *read_tables(struct heap_dump *dump, struct cursor in, size_t dump_start)
{
    const struct heap_extension *const extension = &dump->extension;
    struct span mappings = SPAN(""), frames = SPAN("");
    const struct {
        struct heap_extension_table table;
        size_t item_size;
        struct span *bytes;
    } tables[] = {
        {extension->command, 1, &dump->command},
        {extension->mappings, sizeof(struct heap_extension_mapping), &mappings},
        {extension->frames, sizeof(uint64_t), &frames},
        {extension->points, sizeof(struct heap_interval), &dump->intervals},
        {extension->sites, sizeof(struct heap_point_site), &dump->interval_sites},
        {extension->samples, sizeof(uint64_t), &dump->samples},
    };
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        TRY(find_table(in, dump_start, tables[i].table, tables[i].item_size, tables[i].bytes));
    if (extension->sample_count > HEAP_SERIES_SAMPLES)
        return malformed_at(in.offset, "the extension's series have too many samples");
    for (size_t i = 0; i < dump->contexts.count; i++)
        if (!has_series(dump, heap_dump_extension_of(dump, i).series))
            return malformed_at(in.offset, "a context's samples are not in the extension");
    TRY(read_mappings(dump, mappings, frames, in.offset));
    return check_timeline(dump, in.offset);
}

struct error *heap_extension_read(struct heap_dump *dump, struct cursor in, size_t dump_start)
{
    struct heap_extension *const extension = &dump->extension;
    const size_t start = in.offset;
    if (cursor_left(&in) < HEAP_EXTENSION_LEAST_SIZE ||
        load_u64(in.input.data + start) != HEAP_EXTENSION_MAGIC)
        return NULL;
    memcpy(extension, in.input.data + start, HEAP_EXTENSION_LEAST_SIZE);
    if (extension->size < HEAP_EXTENSION_LEAST_SIZE ||
        extension->context_size < HEAP_EXTENSION_CONTEXT_LEAST_SIZE)
        return malformed_at(start, "the extension states sizes that are too small");
    const struct span stored = cursor_take(&in, extension->size);
    TRY(cursor_check(&in, "the extension"));
    memcpy(extension, stored.data, MIN(stored.size, sizeof(*extension)));
    dump->extension_contexts =
        cursor_take_array(&in, dump->contexts.count, extension->context_size).data;
    vector_for_each(segment, &dump->segments) {
        const size_t length = strnlen(in.input.data + in.offset, cursor_left(&in));
        const char *const path = cursor_take(&in, length + 1).data;
        segment->path = *path ? path : NULL;
    }
    TRY(cursor_check(&in, "the extension"));
    return read_tables(dump, in, dump_start);
}

struct heap_extension_context heap_dump_extension_of(const struct heap_dump *dump, size_t context)
{
    struct heap_extension_context extra = {0};
    if (heap_dump_is_ours(dump))
        memcpy(&extra, dump->extension_contexts + context * dump->extension.context_size,
               MIN(sizeof(extra), dump->extension.context_size));
    return extra;
}

static enum heap_end end_of(const struct heap_dump *dump)
{
    const struct heap_extension *const extension = &dump->extension;
    switch (extension->ending) {
    case HEAP_ENDING_EXIT:
        return HEAP_END_EXIT;
    case HEAP_ENDING_EXEC:
        return HEAP_END_EXEC;
    case HEAP_ENDING_SIGNAL:
        return extension->ending_code ? HEAP_END_SIGNAL : HEAP_END_ABRUPT;
    default:
        break;
    }
    if (extension->flags & HEAP_DUMPED_AT_EXIT)
        return HEAP_END_EXIT;
    if (heap_dump_has_timeline(dump) && !(extension->flags & HEAP_UNSEEN_FLAGS))
        return HEAP_END_RUNNING;
    return HEAP_END_UNKNOWN;
}

struct heap_usage heap_dump_usage(const struct heap_dump *dump, size_t context)
{
    const struct heap_extension_context extra = heap_dump_extension_of(dump, context);
    const bool was_scanned = dump->extension.flags & HEAP_SCANNED;
    struct heap_usage usage = {
        .peak_bytes = extra.peak_bytes,
        .live_blocks = extra.live_blocks,
        .live_bytes = extra.live_bytes,
        .short_lived_blocks = extra.short_lived_blocks,
        .was_scanned = was_scanned,
        .by_new = extra.flags & HEAP_BY_NEW,
        .stack_cut = extra.flags & HEAP_STACK_CUT,
        .accesses_unknown = dump->extension.flags & HEAP_NO_ACCESS_COUNTS,
    };
    if (was_scanned) {
        usage.lost_blocks = extra.lost_blocks;
        usage.lost_bytes = extra.lost_bytes;
    } else if (end_of(dump) != HEAP_END_EXEC) { /* exec gives back all that a program holds */
        usage.unscanned_bytes = extra.live_bytes;
    }
    return usage;
}

struct heap_usage heap_dump_mapping_usage(const struct heap_dump *dump, size_t mapping)
{
    const struct heap_raw_mapping_context *const context = &dump->mappings.items[mapping];
    return (struct heap_usage){.mapped_bytes = context->record.most_bytes,
                               .is_mapping = true,
                               .was_scanned = dump->extension.flags & HEAP_SCANNED,
                               .stack_cut = context->record.flags & HEAP_STACK_CUT};
}

struct heap_series heap_dump_series(const struct heap_dump *dump, uint64_t number)
{
    struct heap_series series = {.interval_ms = dump->extension.sample_interval,
                                 .count = number ? dump->extension.sample_count : 0};
    for (size_t i = 0; i < series.count; i++)
        series.bytes[i] = ITEM_OF(uint64_t, dump->samples, (number - 1) * series.count + i);
    return series;
}

static uint64_t since_start(const struct heap_dump *dump, uint64_t ms)
{
    return ms - MIN(ms, dump->extension.start_ms);
}

struct heap_origin heap_dump_origin(const struct heap_dump *dump)
{
    const struct heap_extension *const extension = &dump->extension;
    const bool ours = heap_dump_is_ours(dump);
    const bool is_unseen = extension->flags & HEAP_UNSEEN_FLAGS;
    const enum heap_end end = end_of(dump);
    return (struct heap_origin){
        .runs = 1,
        .raw_runs = 1,
        .has_estimates = !(dump->layout.fields & HEAP_FIELD_BIT(total_lifetime_access_density)),
        .runs_with_usage = ours,
        .runs_with_timeline = heap_dump_has_timeline(dump),
        .runs_scanned = !!(extension->flags & HEAP_SCANNED),
        .runs_with_gaps = !!(extension->flags & HEAP_GAP_FLAGS),
        .runs_without_access_counts =
            extension->flags & HEAP_NO_ACCESS_COUNTS && dump->contexts.count,
        .runs_dumped_early = ours && !is_unseen && end != HEAP_END_EXIT && end != HEAP_END_EXEC,
        .peak_bytes = extension->peak_bytes,
        .peak_run_id = extension->run_id,
        .peak_mapped_bytes = extension->peak_mapped_bytes,
        .duration = since_start(dump, extension->duration),
        .stack_limit = extension->stack_limit,
        .release = ours ? 0 : heap_release_of_raw(dump->version),
    };
}

/* Appends the shares of one interval, whose sites start at `*next_site`. */
static struct error *add_shares(const struct heap_dump *dump, const struct heap_interval *interval,
                                const uint32_t *contexts, size_t *next_site,
                                struct heap_timeline *timeline)
{
    for (size_t kind = 0; kind < HEAP_MEMORY_KINDS; kind++) {
        for (size_t i = 0; i < interval->levels[kind].site_count; i++) {
            const struct heap_point_site site =
                ITEM_OF(struct heap_point_site, dump->interval_sites, (*next_site)++);
            const uint32_t context =
                contexts[site.index + (kind == HEAP_MAPPINGS ? dump->contexts.count : 0)];
            if (context != HEAP_NO_CONTEXT)
                TRY_ALLOC(vector_push(&timeline->shares, (struct heap_share){context, site.bytes}));
        }
    }
    return NULL;
}

static uint64_t rise_of(const struct heap_level *level, uint64_t before)
{
    return level->most_bytes - MIN(level->most_bytes, before);
}

static bool dips(const struct heap_level *level)
{
    return rise_of(level, level->last_bytes) > level->most_bytes / DIP_DIVISOR;
}

static struct error *add_point(struct heap_timeline *timeline, struct heap_point point)
{
    if (timeline->points.count)
        point.ms = MAX(point.ms, timeline->points.items[timeline->points.count - 1].ms);
    TRY_ALLOC(vector_push(&timeline->points, point));
    return NULL;
}

/* An interval gives a point at its maximum, and one at its end if memory had fallen by then. */
static struct error *read_timeline(const struct heap_dump *dump, const uint32_t *contexts,
                                   struct heap_timeline *timeline)
{
    struct heap_interval before = {0};
    for (size_t i = 0, next_site = 0; i < dump->extension.points.count; i++) {
        const struct heap_interval interval = ITEM_OF(struct heap_interval, dump->intervals, i);
        const struct heap_level *const live = &interval.levels[HEAP_BLOCKS];
        const struct heap_level *const mapped = &interval.levels[HEAP_MAPPINGS];
        const bool mapped_rose_more = rise_of(mapped, before.levels[HEAP_MAPPINGS].last_bytes) >
                                      rise_of(live, before.levels[HEAP_BLOCKS].last_bytes);
        const uint64_t ms = MAX(mapped_rose_more ? mapped->most_ms : live->most_ms, before.end_ms);
        struct heap_point point = {since_start(dump, ms),
                                   live->most_bytes,
                                   mapped->most_bytes,
                                   interval.rss_bytes,
                                   (uint32_t)timeline->shares.count,
                                   0};
        TRY(add_shares(dump, &interval, contexts, &next_site, timeline));
        point.share_count = (uint32_t)timeline->shares.count - point.first_share;
        TRY(add_point(timeline, point));
        before = interval;

        const bool has_dip = dips(live) || dips(mapped);
        if (!has_dip && i + 1 < dump->extension.points.count)
            continue;
        point.ms = since_start(dump, interval.end_ms);
        point.live_bytes = live->last_bytes;
        point.mapped_bytes = mapped->last_bytes;
        if (has_dip)
            point.share_count = 0;
        TRY(add_point(timeline, point));
    }
    return NULL;
}

void heap_dump_command(const struct heap_dump *dump, struct buffer *out)
{
    for (struct span rest = dump->command, word; rest.size;) {
        span_cut(&rest, '\0', &word);
        buffer_span(out, word);
        if (rest.size)
            buffer_char(out, ' ');
    }
}

struct error *heap_dump_process(const struct heap_dump *dump, const uint32_t *contexts,
                                struct heap_process *process)
{
    const struct heap_extension *const extension = &dump->extension;
    process->run_id = extension->run_id;
    process->start_ms = extension->clock_origin / 1000000 + extension->start_ms;
    process->duration_ms = since_start(dump, extension->duration);
    process->end = end_of(dump);
    process->signal = process->end == HEAP_END_SIGNAL ? extension->ending_code : 0;
    process->gaps = (uint32_t)(extension->flags & HEAP_GAP_FLAGS);
    process->peak_bytes = extension->peak_bytes;
    process->mapped_bytes = extension->peak_mapped_bytes;
    process->max_rss_bytes = extension->max_rss_bytes;
    process->profiler_bytes = extension->runtime_bytes;
    process->has_peak = heap_dump_is_ours(dump) && !(extension->flags & HEAP_UNSEEN_FLAGS);
    process->has_mappings = process->has_peak && heap_dump_has_timeline(dump);
    process->was_scanned = extension->flags & HEAP_SCANNED;
    return process->has_mappings ? read_timeline(dump, contexts, &process->timeline) : NULL;
}
