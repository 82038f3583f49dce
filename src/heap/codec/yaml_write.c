/*
 * A listing repeats a few thousand frames millions of times. So each frame, like each key of an
 * info block, is formatted once, and the rest is copying.
 */
#include "heap/codec/yaml_write.h"

#include "heap/codec/yaml_write_data.h"
#include "output/yaml_text.h"

#include <inttypes.h>

/* Pieces of text, by number. */
struct snippets {
    struct buffer text;
    VECTOR(size_t) starts; /* with one more for the end */
};

struct listing {
    const struct heap_profile *profile;
    const struct heap_raw_header_listing *header;
    struct heap_summary summary;
    struct snippets frames, keys;
};

static void listing_destroy(struct listing *listing)
{
    buffer_destroy(&listing->frames.text);
    vector_destroy(&listing->frames.starts);
    buffer_destroy(&listing->keys.text);
    vector_destroy(&listing->keys.starts);
}

static struct error *snippets_mark(struct snippets *snippets)
{
    TRY_ALLOC(vector_push(&snippets->starts, snippets->text.size));
    return buffer_check(&snippets->text);
}

static inline void write_snippet(const struct snippets *snippets, size_t index, struct buffer *out)
{
    const size_t *const start = &snippets->starts.items[index];
    buffer_bytes(out, snippets->text.data + start[0], start[1] - start[0]);
}

struct style {
    void (*format_frame)(const struct heap_frame *frame, struct buffer *out);
    void (*format_key)(const char *name, struct buffer *out);
};

static struct error *prepare(struct listing *listing, struct style style)
{
    TRY(snippets_mark(&listing->frames));
    vector_for_each(frame, &listing->profile->stacks.frames) {
        style.format_frame(frame, &listing->frames.text);
        TRY(snippets_mark(&listing->frames));
    }
    TRY(snippets_mark(&listing->keys));
    for (uint32_t rest = listing->profile->fields; rest; rest &= rest - 1) {
        style.format_key(heap_field_at(heap_first_field(rest))->name, &listing->keys.text);
        TRY(snippets_mark(&listing->keys));
    }
    return NULL;
}

static void write_summary(const struct heap_summary *summary, struct buffer *out)
{
    buffer_printf(out,
                  "---\n# MemProfSummary:\n"
                  "#   Total contexts: %" PRIu64 "\n"
                  "#   Total cold contexts: %" PRIu64 "\n"
                  "#   Total hot contexts: %" PRIu64 "\n"
                  "#   Maximum cold context total size: %" PRIu64 "\n"
                  "#   Maximum warm context total size: %" PRIu64 "\n"
                  "#   Maximum hot context total size: %" PRIu64 "\n",
                  summary->contexts, summary->cold_contexts, summary->hot_contexts,
                  summary->max_cold_size, summary->max_warm_size, summary->max_hot_size);
}

static void write_frames(const struct listing *listing, uint32_t stack, struct buffer *out)
{
    const struct heap_stacks *const stacks = &listing->profile->stacks;
    for (; stack != HEAP_EMPTY_STACK; stack = heap_stack_caller(stacks, stack))
        write_snippet(&listing->frames, heap_stack_top_index(stacks, stack), out);
}

static void write_values(const struct listing *listing, uint32_t context, struct buffer *out)
{
    const uint64_t *const values = heap_values_of(listing->profile, context);
    for (size_t i = 0; i + 1 < listing->keys.starts.count; i++) {
        write_snippet(&listing->keys, i, out);
        buffer_decimal(out, values[i]);
    }
}

static void format_raw_frame(const struct heap_frame *frame, struct buffer *out)
{
    buffer_printf(out, "      -\n        Function: %" PRIu64 "\n        SymbolName: ", frame->guid);
    yaml_symbol(out, span_of(frame->function));
    buffer_printf(out, "\n        LineOffset: %u\n        Column: %u\n        Inline: %d\n",
                  frame->line_offset, frame->column, frame->is_inline);
}

static void format_raw_key(const char *name, struct buffer *out)
{
    buffer_printf(out, "\n        %s: ", name);
}

static void write_raw_header(const struct listing *listing, struct buffer *out)
{
    const struct heap_raw_header_listing *const header = listing->header;
    size_t sites = 0, functions = 0;
    vector_for_each(record, &listing->profile->records) {
        sites += record->contexts.count;
        functions += record->contexts.count != 0;
    }
    buffer_printf(out,
                  "MemprofProfile:\n  Summary:\n    Version: %" PRIu64 "\n    NumSegments: %zu\n"
                  "    NumMibInfo: %zu\n    NumAllocFunctions: %zu\n    NumStackOffsets: %zu\n"
                  "  Segments:\n",
                  header->version, header->segment_count, sites, functions,
                  listing->profile->contexts.count);
    for (size_t i = 0; i < header->segment_count; i++) {
        const struct heap_segment *const segment = &header->segments[i];
        buffer_text(out,
                    segment->build_id.size ? "  -\n    BuildId: " : "  -\n    BuildId: <None>");
        buffer_hex(out, segment->build_id);
        buffer_printf(
            out, "\n    Start: 0x%" PRIX64 "\n    End: 0x%" PRIX64 "\n    Offset: 0x%" PRIX64 "\n",
            segment->start, segment->end, segment->offset);
    }
}

static void write_raw_context(const struct listing *listing, uint32_t index, struct buffer *out)
{
    const struct heap_context *const context = &listing->profile->contexts.items[index];
    buffer_text(out, "    -\n      Callstack:\n");
    write_frames(listing, context->stack, out);
    buffer_text(out, "      MemInfoBlock:");
    write_values(listing, index, out);
    if (context->histogram_size)
        buffer_text(out, "\n        AccessHistogramValues:");
    for (size_t i = 0; i < context->histogram_size; i++) {
        buffer_char(out, ' ');
        buffer_decimal(out, context->histogram[i]);
    }
    buffer_char(out, '\n');
}

static void write_raw_record(const struct listing *listing, const struct heap_record *record,
                             struct file_stream *stream)
{
    const struct heap_stacks *const stacks = &listing->profile->stacks;
    struct buffer *const out = &stream->buffer;
    buffer_printf(out, "  -\n    FunctionGUID: %" PRIu64 "\n", record->guid);
    if (record->contexts.count)
        buffer_text(out, "    AllocSites:\n");
    for (size_t i = 0; file_stream_drain(stream) && i < record->contexts.count; i++) {
        heap_record_look_ahead(listing->profile, record, i);
        write_raw_context(listing, record->contexts.items[i], out);
    }
    if (record->calls.count)
        buffer_text(out, "    CallSites:\n");
    for (size_t i = 0; file_stream_drain(stream) && i < record->calls.count; i++) {
        uint32_t stack = record->calls.items[i].stack;
        for (; stack != HEAP_EMPTY_STACK; stack = heap_stack_caller(stacks, stack)) {
            buffer_text(out, "    -\n");
            write_snippet(&listing->frames, heap_stack_top_index(stacks, stack), out);
        }
    }
}

static void produce_raw(void *context, struct file_stream *stream)
{
    const struct listing *const listing = context;
    write_summary(&listing->summary, &stream->buffer);
    write_raw_header(listing, &stream->buffer);
    buffer_text(&stream->buffer, "  Records:\n");
    vector_for_each(record, &listing->profile->records)
        write_raw_record(listing, record, stream);
}

struct error *heap_yaml_write_raw(const struct heap_profile *profile,
                                  const struct heap_raw_header_listing *header, const char *path)
{
    AUTO(listing) listing = {.profile = profile, .header = header};
    TRY(heap_summarize(profile, &listing.summary));
    TRY(prepare(&listing, (struct style){format_raw_frame, format_raw_key}));
    return file_replace_with_stream(path, produce_raw, &listing);
}

static void format_indexed_frame(const struct heap_frame *frame, struct buffer *out)
{
    buffer_text(out, "\n          - ");
    struct yaml_flow flow = yaml_flow_open(out, '{');
    yaml_flow_item(&flow);
    buffer_printf(out, "Function: 0x%" PRIx64 ", LineOffset: %u, Column: %u", frame->guid,
                  frame->line_offset, frame->column);
    yaml_flow_item(&flow);
    buffer_text(out, frame->is_inline ? "IsInlineFrame: true }" : "IsInlineFrame: false }");
}

static void format_indexed_key(const char *name, struct buffer *out)
{
    yaml_key(out, "\n          ", name);
}

static void write_indexed_context(const struct listing *listing, uint32_t index, struct buffer *out)
{
    const uint32_t stack = listing->profile->contexts.items[index].stack;
    buffer_text(out, "\n      - Callstack:");
    if (stack == HEAP_EMPTY_STACK)
        buffer_text(out, "       []");
    write_frames(listing, stack, out);
    buffer_text(out, "\n        MemInfoBlock:");
    if (!listing->profile->fields)
        buffer_text(out, "    {}");
    write_values(listing, index, out);
}

static void write_indexed_call(const struct listing *listing, const struct heap_call_site *call,
                               struct buffer *out)
{
    buffer_text(out, "\n      - Frames:");
    if (call->stack == HEAP_EMPTY_STACK)
        buffer_text(out, "          []");
    write_frames(listing, call->stack, out);
    if (!call->callees.count)
        return;
    yaml_key(out, "\n        ", "CalleeGuids");
    struct yaml_flow flow = yaml_flow_open(out, '[');
    vector_for_each(callee, &call->callees) {
        yaml_flow_item(&flow);
        buffer_printf(out, "0x%" PRIx64, *callee);
    }
    buffer_text(out, " ]");
}

static void write_indexed_record(const struct listing *listing, const struct heap_record *record,
                                 struct file_stream *stream)
{
    struct buffer *const out = &stream->buffer;
    buffer_printf(out, "  - GUID:            0x%" PRIx64, record->guid);
    if (record->contexts.count)
        buffer_text(out, "\n    AllocSites:");
    for (size_t i = 0; file_stream_drain(stream) && i < record->contexts.count; i++) {
        heap_record_look_ahead(listing->profile, record, i);
        write_indexed_context(listing, record->contexts.items[i], out);
    }
    if (record->calls.count)
        buffer_text(out, "\n    CallSites:");
    for (size_t i = 0; file_stream_drain(stream) && i < record->calls.count; i++)
        write_indexed_call(listing, &record->calls.items[i], out);
    buffer_char(out, '\n');
}

static void produce_indexed(void *context, struct file_stream *stream)
{
    const struct listing *const listing = context;
    const struct heap_profile *const profile = listing->profile;
    struct buffer *const out = &stream->buffer;
    write_summary(&listing->summary, out);
    heap_yaml_data_summary(&profile->data_access, out);
    buffer_text(out, "---\n");
    if (profile->records.count)
        buffer_text(out, "HeapProfileRecords:\n");
    else if (!profile->data_access.data.count)
        buffer_text(out, "{}\n");
    vector_for_each(record, &profile->records)
        write_indexed_record(listing, record, stream);
    heap_yaml_data(&profile->data_access, stream);
    buffer_text(out, "...\n");
}

struct error *heap_yaml_write_indexed(const struct heap_profile *profile,
                                      const struct heap_summary *stored, const char *path)
{
    AUTO(listing) listing = {.profile = profile};
    if (stored)
        listing.summary = *stored;
    else
        TRY(heap_summarize(profile, &listing.summary));
    TRY(prepare(&listing, (struct style){format_indexed_frame, format_indexed_key}));
    return file_replace_with_stream(path, produce_indexed, &listing);
}
