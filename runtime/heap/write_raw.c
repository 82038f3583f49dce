/* Writes a snapshot in the format of format/heap_raw.h, front to back, so that a pipe will do. */
#include "heap/output.h"
#include "heap/segments.h"
#include "heap/settings.h"

#include <string.h>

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

struct segment_totals {
    uint64_t count, path_bytes;
};

static void write_word(struct output *output, uint64_t word)
{
    pmh_output_write(output, &word, sizeof word);
}

static struct segment_totals add_up_segments(void)
{
    struct segment_totals totals = {0};
    for (const struct segment *segment = pmh_first_segment(); segment; segment = segment->next) {
        totals.count++;
        totals.path_bytes += strlen(segment->path) + 1;
    }
    return totals;
}

static struct heap_raw_header lay_out(const struct snapshot *snapshot,
                                      struct segment_totals segments)
{
    const uint64_t contexts = snapshot->context_count;
    struct heap_raw_header header = {.magic = HEAP_RAW_MAGIC, .version = HEAP_RAW_RUNTIME_VERSION};
    header.segments_offset = sizeof header + sizeof(struct heap_extension) +
                             contexts * sizeof(struct heap_extension_context) +
                             round_up(segments.path_bytes, WORD);
    header.blocks_offset =
        header.segments_offset + WORD + segments.count * sizeof(struct heap_raw_segment);
    header.stacks_offset = header.blocks_offset + WORD +
                           contexts * (WORD + sizeof(struct packed_block)) +
                           snapshot->histogram_length * WORD;
    header.total_size = header.stacks_offset + (1 + 2 * contexts + snapshot->frame_count) * WORD;
    return header;
}

static void write_extension_contexts(struct output *output)
{
    for (const struct context *context = NULL; (context = pmh_snapshot_next(context));) {
        struct context_view view;
        pmh_snapshot_view(context, &view);
        pmh_output_write(output, &view.extension, sizeof view.extension);
    }
}

static void write_paths_and_segments(struct output *output, struct segment_totals totals)
{
    for (const struct segment *segment = pmh_first_segment(); segment; segment = segment->next)
        pmh_output_write(output, segment->path, strlen(segment->path) + 1);
    pmh_output_write(output, &(uint64_t){0}, -totals.path_bytes % WORD);
    write_word(output, totals.count);
    for (const struct segment *segment = pmh_first_segment(); segment; segment = segment->next)
        pmh_output_write(output, &segment->stored, sizeof segment->stored);
}

static void write_block(struct output *output, const struct context *context)
{
    struct context_view view;
    pmh_snapshot_view(context, &view);
    const struct packed_block packed = {
#define X(member, name, width, first, last, rule) \
    (STORED_##width) heap_rule_min(view.sum.member, (STORED_##width)UINT64_MAX),
        HEAP_BLOCK_FIELDS(X)
#undef X
    };
    write_word(output, context->id);
    pmh_output_write(output, &packed, sizeof packed);
    pmh_output_write(output, view.histogram, view.sum.access_histogram_size * WORD);
}

static void write_stack(struct output *output, const struct context *context)
{
    write_word(output, context->id);
    write_word(output, context->depth);
    pmh_output_write(output, context->frames, (size_t)context->depth * WORD);
}

static void write_section(struct output *output, const struct snapshot *snapshot,
                          void (*write_one)(struct output *, const struct context *))
{
    write_word(output, snapshot->context_count);
    for (const struct context *context = NULL; (context = pmh_snapshot_next(context));)
        write_one(output, context);
}

void pmh_write_raw(struct output *output, const struct snapshot *snapshot,
                   struct heap_extension extension)
{
    const struct segment_totals segments = add_up_segments();
    const struct heap_raw_header header = lay_out(snapshot, segments);
    extension.magic = HEAP_EXTENSION_MAGIC;
    extension.size = sizeof extension;
    extension.context_size = sizeof(struct heap_extension_context);
    extension.duration = pmh_clock_read();
    extension.peak_bytes = snapshot->peak_bytes;
    extension.stack_limit = pmh_settings.malloc_context_size;

    pmh_output_write(output, &header, sizeof header);
    pmh_output_write(output, &extension, sizeof extension);
    write_extension_contexts(output);
    write_paths_and_segments(output, segments);
    write_section(output, snapshot, write_block);
    write_section(output, snapshot, write_stack);
}
