/* Writes a snapshot in the format of heap_raw.h, front to back, so that a pipe will do. */
#include "format/heap_snapshot.h"

enum {
    WORD = sizeof(uint64_t)
};

/* An info block as it is stored. */
struct __attribute__((packed)) packed_block {
#define STORED_4 uint32_t
#define STORED_8 uint64_t
#define X(member, name, width, first, last, rule)                                             \
    STORED_##width member;                                                                    \
    _Static_assert((first) <= HEAP_RAW_RUNTIME_VERSION && HEAP_RAW_RUNTIME_VERSION <= (last), \
                   "the runtime's version has every field");
    HEAP_BLOCK_FIELDS(X)
#undef X
};

#define for_each_context(context, snapshot, kind)                                                  \
    for (const struct heap_snapshot_context *const *each = (snapshot)->contexts[kind], *(context); \
         ((context) = *each); each++)

static void put(struct heap_snapshot_sink sink, const void *bytes, size_t size)
{
    if (size > 0)
        sink.write(sink.destination, bytes, size);
}

static void put_word(struct heap_snapshot_sink sink, uint64_t word)
{
    put(sink, &word, sizeof word);
}

static size_t path_size(const struct heap_segment_record *segment)
{
    size_t size = 1;
    while (segment->path[size - 1] != '\0')
        size++;
    return size;
}

static void place_table(struct heap_extension_table *table, size_t item_size, uint64_t *offset)
{
    table->offset = *offset;
    *offset += table->count * item_size;
}

/* Returns where the extension ends. */
static uint64_t lay_out_extension(const struct heap_snapshot *snapshot,
                                  struct heap_extension *extension)
{
    extension->mappings.count = snapshot->context_counts[HEAP_MAPPINGS];
    for_each_context(context, snapshot, HEAP_MAPPINGS) {
        extension->frames.count += context->record->depth;
    }
    for (uint64_t i = 0; i < extension->points.count; i++)
        for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++)
            extension->sites.count += snapshot->points[i].point.levels[kind].site_count;

    uint64_t offset = sizeof(struct heap_raw_header) + sizeof *extension +
                      snapshot->context_counts[HEAP_BLOCKS] * sizeof(struct heap_extension_context);
    for (size_t i = 0; i < snapshot->segment_count; i++)
        offset += path_size(snapshot->segments[i]);
    offset += -offset % WORD;
    place_table(&extension->command, 1, &offset);
    offset += -offset % WORD;
    place_table(&extension->mappings, sizeof(struct heap_extension_mapping), &offset);
    place_table(&extension->frames, WORD, &offset);
    place_table(&extension->points, sizeof(struct heap_interval), &offset);
    place_table(&extension->sites, sizeof(struct heap_point_site), &offset);
    place_table(&extension->samples, WORD, &offset);
    return offset;
}

static struct heap_raw_header lay_out(const struct heap_snapshot *snapshot,
                                      struct heap_extension *extension)
{
    uint64_t blocks_size = WORD, stacks_size = WORD;
    for_each_context(context, snapshot, HEAP_BLOCKS) {
        blocks_size +=
            sizeof(struct packed_block) + (1 + context->sum.access_histogram_size) * WORD;
        stacks_size += (2 + (uint64_t)context->record->depth) * WORD;
    }
    struct heap_raw_header header = {.magic = HEAP_RAW_MAGIC, .version = HEAP_RAW_RUNTIME_VERSION};
    header.segments_offset = lay_out_extension(snapshot, extension);
    header.blocks_offset =
        header.segments_offset + WORD + snapshot->segment_count * sizeof(struct heap_raw_segment);
    header.stacks_offset = header.blocks_offset + blocks_size;
    header.total_size = header.stacks_offset + stacks_size;
    return header;
}

static void write_texts(const struct heap_snapshot *snapshot, struct heap_snapshot_sink sink)
{
    const uint64_t padding = 0, command_size = snapshot->extension.command.count;
    size_t paths_size = 0;
    for (size_t i = 0; i < snapshot->segment_count; i++) {
        put(sink, snapshot->segments[i]->path, path_size(snapshot->segments[i]));
        paths_size += path_size(snapshot->segments[i]);
    }
    put(sink, &padding, -paths_size % WORD);
    put(sink, snapshot->command, command_size);
    put(sink, &padding, -command_size % WORD);
}

static void write_mappings(const struct heap_snapshot *snapshot, struct heap_snapshot_sink sink)
{
    for_each_context(context, snapshot, HEAP_MAPPINGS) {
        const struct heap_extension_mapping mapping = {
            .count = context->sum.alloc_count,
            .total_bytes = context->sum.total_size,
            .peak_bytes = context->extension.peak_bytes,
            .live_bytes = context->extension.live_bytes,
            .flags = context->extension.flags,
            .series = context->extension.series,
            .depth = context->record->depth,
            .most_bytes = context->extension.max_size,
        };
        put(sink, &mapping, sizeof mapping);
    }
    for_each_context(context, snapshot, HEAP_MAPPINGS) {
        put(sink, context->record->frames, (size_t)context->record->depth * WORD);
    }
}

static void write_timeline(const struct heap_snapshot *snapshot, struct heap_snapshot_sink sink)
{
    const struct heap_point_record *const end = snapshot->points + snapshot->extension.points.count;
    for (const struct heap_point_record *record = snapshot->points; record < end; record++)
        put(sink, &record->point, sizeof record->point);
    for (const struct heap_point_record *record = snapshot->points; record < end; record++)
        for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++)
            put(sink, record->sites[kind],
                record->point.levels[kind].site_count * sizeof(struct heap_point_site));
    for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++) {
        for_each_context(context, snapshot, kind) {
            if (context->extension.series > 0)
                put(sink, context->samples, snapshot->extension.sample_count * WORD);
        }
    }
}

static void write_blocks(const struct heap_snapshot *snapshot, struct heap_snapshot_sink sink)
{
    put_word(sink, snapshot->context_counts[HEAP_BLOCKS]);
    for_each_context(context, snapshot, HEAP_BLOCKS) {
        const struct packed_block packed = {
#define X(member, name, width, first, last, rule) \
    (STORED_##width) heap_rule_min(context->sum.member, (STORED_##width)UINT64_MAX),
            HEAP_BLOCK_FIELDS(X)
#undef X
        };
        put_word(sink, context->record->record.context);
        put(sink, &packed, sizeof packed);
        put(sink, context->histogram, context->sum.access_histogram_size * WORD);
    }
}

static void write_stacks(const struct heap_snapshot *snapshot, struct heap_snapshot_sink sink)
{
    put_word(sink, snapshot->context_counts[HEAP_BLOCKS]);
    for_each_context(context, snapshot, HEAP_BLOCKS) {
        put_word(sink, context->record->record.context);
        put_word(sink, context->record->depth);
        put(sink, context->record->frames, (size_t)context->record->depth * WORD);
    }
}

void heap_snapshot_write(const struct heap_snapshot *snapshot, struct heap_snapshot_sink sink)
{
    struct heap_extension extension = snapshot->extension;
    const struct heap_raw_header header = lay_out(snapshot, &extension);
    put(sink, &header, sizeof header);
    put(sink, &extension, sizeof extension);
    for_each_context(context, snapshot, HEAP_BLOCKS) {
        put(sink, &context->extension, sizeof context->extension);
    }
    write_texts(snapshot, sink);
    write_mappings(snapshot, sink);
    write_timeline(snapshot, sink);

    put_word(sink, snapshot->segment_count);
    for (size_t i = 0; i < snapshot->segment_count; i++)
        put(sink, &snapshot->segments[i]->segment, sizeof(struct heap_raw_segment));
    write_blocks(snapshot, sink);
    write_stacks(snapshot, sink);
}
