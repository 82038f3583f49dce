/* Reads the binary encoding of sample profiles, whose parts the extensible one puts in sections. */
#include "format/counts.h"
#include "sample/codec/encodings.h"

#include <inttypes.h>

void sample_decoder_destroy(struct sample_decoder *decoder)
{
    vector_destroy(&decoder->names);
    vector_destroy(&decoder->contexts);
    vector_destroy(&decoder->pending);
}

/* The length of a list whose items take at least `item_size` bytes each. */
static inline struct error *decode_length(struct cursor *in, size_t item_size, const char *what,
                                          uint64_t *length)
{
    *length = cursor_uleb128(in);
    cursor_require(in, *length, item_size);
    return cursor_check(in, what);
}

struct error *sample_decode_start(struct cursor *in)
{
    const uint64_t magic = cursor_uleb128(in), version = cursor_uleb128(in);
    TRY(cursor_check(in, "the header"));
    if (magic == SAMPLE_MAGIC_COMPACT)
        return error_note(error_new(ERROR_UNSUPPORTED, "the compact binary encoding is withdrawn"),
                          "llvm-profdata 16 can convert it: merge --sample --extbinary");
    if (version != SAMPLE_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "sample profile version %" PRIu64 " is not supported, only version %d",
                         version, SAMPLE_VERSION);
    return NULL;
}

struct error *sample_decode_summary(struct cursor *in, struct summary *summary)
{
    summary->total = cursor_uleb128(in);
    summary->max_count = cursor_uleb128(in);
    summary->max_function_count = cursor_uleb128(in);
    summary->block_count = cursor_uleb128(in);
    summary->function_count = cursor_uleb128(in);
    uint64_t count;
    TRY(decode_length(in, 3, "the summary", &count));
    summary->entries.count = 0;
    while (count--) {
        const uint64_t cutoff = cursor_uleb128(in);
        if (cutoff > SUMMARY_SCALE)
            return malformed_at(in->offset, "the summary has a cutoff above 100%%");
        struct summary_entry entry = {.cutoff = (uint32_t)cutoff};
        entry.min_count = cursor_uleb128(in);
        entry.block_count = cursor_uleb128(in);
        TRY_ALLOC(vector_push(&summary->entries, entry));
    }
    return cursor_check(in, "the summary");
}

static inline struct error *decode_location(struct cursor *in, uint64_t line_limit,
                                            uint64_t *location)
{
    const size_t offset = in->offset;
    const uint64_t line = cursor_uleb128(in), discriminator = cursor_uleb128(in);
    *location = sample_location((uint32_t)line, (uint32_t)discriminator);
    if (line > line_limit || discriminator > UINT32_MAX)
        return malformed_at(offset, "the location %" PRIu64 ".%" PRIu64 " is out of range", line,
                            discriminator);
    return NULL;
}

struct error *sample_decode_location(struct cursor *in, uint64_t *location)
{
    return decode_location(in, UINT32_MAX, location);
}

struct error *sample_decode_text(struct cursor *in, struct span *text)
{
    *text = cursor_take(in, strnlen(in->input.data + in->offset, cursor_left(in)));
    cursor_u8(in);
    return cursor_check(in, "a name");
}

struct error *sample_decode_names(struct sample_decoder *decoder, uint64_t flags)
{
    struct cursor *const in = &decoder->in;
    struct sample_names *const names = &decoder->profile->names;
    const bool is_fixed = flags & SAMPLE_NAMES_FIXED_MD5;
    uint64_t count;
    TRY(decode_length(in, is_fixed ? 8 : 1, "the names", &count));
    decoder->names.count = 0;
    while (count--) {
        const struct sample_name *name;
        if (is_fixed || (flags & SAMPLE_NAMES_MD5)) {
            name = sample_name_of_md5(names, is_fixed ? cursor_u64(in) : cursor_uleb128(in));
        } else {
            struct span text;
            TRY(sample_decode_text(in, &text));
            name = sample_name_of_text(names, text);
        }
        TRY_ALLOC(name && vector_push(&decoder->names, name));
    }
    return cursor_check(in, "the names");
}

/* `what` is the singular of what the table holds. */
static inline struct error *decode_index(struct cursor *in, size_t count, const char *what,
                                         size_t *index)
{
    const size_t offset = in->offset;
    *index = cursor_uleb128(in);
    TRY(cursor_check(in, "a function"));
    if (*index >= count)
        return malformed_at(offset, "%s %zu is past the end of a table of %zu", what, *index,
                            count);
    return NULL;
}

struct error *sample_decode_name(struct sample_decoder *decoder, const struct sample_name **name)
{
    size_t index;
    TRY(decode_index(&decoder->in, decoder->names.count, "name", &index));
    *name = decoder->names.items[index];
    return NULL;
}

struct error *sample_decode_context(struct sample_decoder *decoder, struct sample_frame *frame,
                                    struct sample_context *context)
{
    if (!decoder->profile->traits.contexts) {
        *context = (struct sample_context){frame, 1};
        frame->location = 0;
        return sample_decode_name(decoder, &frame->name);
    }
    size_t index;
    TRY(decode_index(&decoder->in, decoder->contexts.count, "context", &index));
    *context = decoder->contexts.items[index];
    return NULL;
}

static inline struct error *decode_named_counts(struct sample_decoder *decoder, uint64_t location)
{
    uint64_t count;
    TRY(decode_length(&decoder->in, 2, "a function", &count));
    while (count--) {
        struct sample_entry entry = {.location = location};
        TRY(sample_decode_name(decoder, &entry.name));
        entry.count = cursor_uleb128(&decoder->in);
        TRY_ALLOC(vector_push(&decoder->pending, entry));
    }
    return NULL;
}

/* Lines and vtables differ only in that a line has samples of its own. */
static inline struct error *decode_counts(struct sample_decoder *decoder, bool are_lines,
                                          struct sample_list *list)
{
    struct cursor *const in = &decoder->in;
    uint64_t count;
    TRY(decode_length(in, 3, "a function", &count));
    decoder->pending.count = 0;
    while (count--) {
        struct sample_entry line = {0};
        TRY(decode_location(in, are_lines ? SAMPLE_LINE_LIMIT : UINT32_MAX, &line.location));
        if (are_lines) {
            line.count = cursor_uleb128(in);
            TRY_ALLOC(vector_push(&decoder->pending, line));
        }
        TRY(decode_named_counts(decoder, line.location));
    }
    return sample_list_append(list, decoder->pending.items, decoder->pending.count,
                              &decoder->profile->arena);
}

static struct error *decode_body(struct sample_decoder *decoder, struct sample_body *body,
                                 size_t depth)
{
    enum {
        USUAL_CALLEES = 64
    }; /* what a length from the file may reserve ahead, at each depth */
    struct cursor *const in = &decoder->in;
    struct arena *const arena = &decoder->profile->arena;
    if (depth > SAMPLE_DEPTH_LIMIT)
        return sample_too_deep("inlined calls");
    body->total = count_add(body->total, cursor_uleb128(in), 1, UINT64_MAX, &body->saturated);
    TRY(decode_counts(decoder, true, &body->lines));
    uint64_t count;
    TRY(decode_length(in, 6, "a function", &count));
    TRY(sample_list_reserve(&body->callees, MIN(count, USUAL_CALLEES), arena));
    while (count--) {
        struct sample_entry call = {0};
        TRY(sample_decode_location(in, &call.location));
        TRY(sample_decode_name(decoder, &call.name));
        TRY(sample_list_append_callee(&body->callees, call.location, call.name, arena,
                                      &call.callee));
        TRY(decode_body(decoder, call.callee, depth + 1));
    }
    return decoder->vtables ? decode_counts(decoder, false, &body->vtables) : NULL;
}

struct error *sample_decode_functions(struct sample_decoder *decoder)
{
    while (cursor_left(&decoder->in)) {
        const uint64_t head = cursor_uleb128(&decoder->in);
        struct sample_frame frame;
        struct sample_context context;
        TRY(sample_decode_context(decoder, &frame, &context));
        struct sample_function *function;
        TRY(sample_profile_function(decoder->profile, context, &function));
        struct sample_body *const body = function->body;
        body->head = count_add(body->head, head, 1, UINT64_MAX, &body->saturated);
        TRY(decode_body(decoder, body, 0));
    }
    return NULL;
}

struct error *sample_binary_read(struct span contents, struct sample_profile *profile,
                                 struct summary *summary)
{
    AUTO(sample_decoder) decoder = {.in = cursor_of(contents), .profile = profile};
    TRY(sample_decode_start(&decoder.in));
    TRY(sample_decode_summary(&decoder.in, summary));
    TRY(sample_decode_names(&decoder, 0));
    TRY(sample_decode_functions(&decoder));
    /* Nothing else tells a file that was cut between two functions from a whole one. */
    if (profile->functions.count < summary->function_count)
        return error_new(ERROR_TRUNCATED,
                         "truncated: the file ends after %zu of its %" PRIu64 " functions",
                         profile->functions.count, summary->function_count);
    return NULL;
}
