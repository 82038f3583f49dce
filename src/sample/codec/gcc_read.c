/*
 * Reads GCC's AutoFDO profiles, as create_gcov writes them. Numbers are u32 unless marked:
 *
 *     file      magic, version, stamp, names, functions, sections that do not concern us
 *     names     tag, length, N, N * (length in words, padded text)
 *     functions tag, length, N, N * (u64 head, name, body)
 *     body      L, C, L * line, C * (location, name, body)
 *     line      location, N, u64 samples, N * (kind, u64 name, u64 samples)
 *
 * A location has the line offset in its upper half. Totals are not stored, but summed.
 */
#include "sample/codec/encodings.h"

#include <inttypes.h>

#define TAG_NAMES 0xaa000000U
#define TAG_FUNCTIONS 0xac000000U
#define KIND_CALL_TARGETS 7U

/* Reads up to the section's entries, each of at least `entry_size` bytes. */
static struct error *open_section(struct cursor *in, uint32_t tag, size_t entry_size,
                                  const char *what, uint32_t *count)
{
    const size_t offset = in->offset;
    const uint32_t found = cursor_u32(in);
    cursor_u32(in);
    *count = cursor_u32(in);
    TRY(cursor_check(in, what));
    if (found != tag)
        return malformed_at(offset, "%s should start here, with the tag %#x", what, tag);
    cursor_require(in, *count, entry_size);
    return cursor_check(in, what);
}

static struct error *read_names(struct sample_decoder *decoder)
{
    struct cursor *const in = &decoder->in;
    uint32_t count;
    TRY(open_section(in, TAG_NAMES, 4, "the names", &count));
    while (count--) {
        struct span text = cursor_take_array(in, cursor_u32(in), 4);
        TRY(cursor_check(in, "the names"));
        text.size = strnlen(text.data, text.size);
        const struct sample_name *const name = sample_name_of_text(&decoder->profile->names, text);
        TRY_ALLOC(name && vector_push(&decoder->names, name));
    }
    return NULL;
}

static struct error *read_name(struct sample_decoder *decoder, size_t width,
                               const struct sample_name **name)
{
    const uint64_t index = cursor_uint(&decoder->in, width);
    TRY(cursor_check(&decoder->in, "a function"));
    if (index >= decoder->names.count)
        return malformed_at(decoder->in.offset - width,
                            "name %" PRIu64 " is past the end of a table of %zu", index,
                            decoder->names.count);
    *name = decoder->names.items[index];
    return NULL;
}

static uint64_t read_location(struct cursor *in)
{
    const uint32_t packed = cursor_u32(in);
    return sample_location(packed >> 16, packed & 0xffff);
}

static struct error *read_line(struct sample_decoder *decoder, struct sample_body *body)
{
    struct cursor *const in = &decoder->in;
    struct sample_entry entry = {.location = read_location(in)};
    uint32_t targets = cursor_u32(in);
    entry.count = cursor_u64(in);
    TRY(cursor_check(in, "a function"));
    body->total = saturating_add(body->total, entry.count);
    TRY(sample_list_append(&body->lines, &entry, 1, &decoder->profile->arena));
    while (targets--) {
        const uint32_t kind = cursor_u32(in);
        TRY(cursor_check(in, "a function"));
        if (kind != KIND_CALL_TARGETS)
            return malformed_at(in->offset - 4, "a histogram of kind %u, not of call targets",
                                kind);
        TRY(read_name(decoder, 8, &entry.name));
        entry.count = cursor_u64(in);
        TRY(sample_list_append(&body->lines, &entry, 1, &decoder->profile->arena));
    }
    return NULL;
}

static struct error *read_body(struct sample_decoder *decoder, struct sample_body *body,
                               size_t depth)
{
    struct cursor *const in = &decoder->in;
    if (depth > SAMPLE_DEPTH_LIMIT)
        return sample_too_deep("inlined calls");
    const uint32_t lines = cursor_u32(in), callees = cursor_u32(in);
    for (uint32_t i = 0; i < lines; i++)
        TRY(read_line(decoder, body));
    for (uint32_t i = 0; i < callees; i++) {
        struct sample_entry call = {.location = read_location(in)};
        TRY(read_name(decoder, 4, &call.name));
        TRY(sample_list_append_callee(&body->callees, call.location, call.name,
                                      &decoder->profile->arena, &call.callee));
        TRY(read_body(decoder, call.callee, depth + 1));
        body->total = saturating_add(body->total, call.callee->total);
    }
    return cursor_check(in, "a function");
}

static struct error *read_function(struct sample_decoder *decoder)
{
    const uint64_t head = cursor_u64(&decoder->in);
    struct sample_frame frame = {0};
    TRY(read_name(decoder, 4, &frame.name));
    struct sample_function *function;
    TRY(sample_profile_function(decoder->profile, (struct sample_context){&frame, 1}, &function));
    function->body->head = saturating_add(function->body->head, head);
    /* Each alias of a function repeats its samples, which must count once. */
    struct sample_body repeat = {0};
    return read_body(decoder, function->body->total ? &repeat : function->body, 0);
}

struct error *sample_gcc_read(struct span contents, struct sample_profile *profile)
{
    AUTO(sample_decoder) decoder = {.in = cursor_of(contents), .profile = profile};
    const struct span header = cursor_take(&decoder.in, 12);
    TRY(cursor_check(&decoder.in, "the header"));
    if (!span_starts_with(header, SPAN(SAMPLE_GCC_MAGIC SAMPLE_GCC_VERSION)))
        return error_note(error_new(ERROR_UNSUPPORTED, "a gcov file, but not of version 4.7"),
                          "create_llvm_prof or llvm-profgen write a profile that clang reads");
    TRY(read_names(&decoder));
    uint32_t count;
    TRY(open_section(&decoder.in, TAG_FUNCTIONS, 20, "the functions", &count));
    while (count--)
        TRY(read_function(&decoder));
    return NULL;
}
