/*
 * Reads the extensible encoding of sample profiles. Its header lists the sections so that each
 * needs only those before it. Unknown ones are skipped, and so is the table of offsets, which
 * serves compilers that want just a few functions.
 */
#include "base/zlib.h"
#include "sample/codec/encodings.h"

#include <inttypes.h>

struct error *sample_sections_read(struct span contents, struct sample_sections *sections)
{
    struct cursor in = cursor_of(contents);
    TRY(sample_decode_start(&in));
    const uint64_t count = cursor_u64(&in);
    cursor_require(&in, count, sizeof(struct sample_section));
    TRY(cursor_check(&in, "the section headers"));
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        struct sample_section section;
        section.type = cursor_u64(&in);
        section.flags = cursor_u64(&in);
        section.offset = cursor_u64(&in);
        section.size = cursor_u64(&in);
        struct cursor whole = cursor_of(contents);
        cursor_require(&whole, saturating_add(section.offset, section.size), 1);
        TRY(cursor_check(&whole, "a section"));
        if ((total += section.size) > contents.size)
            return malformed_at(in.offset, "the sections overlap");
        TRY_ALLOC(vector_push(&sections->list, section));
    }
    sections->header_size = in.offset;
    return NULL;
}

void sample_sections_destroy(struct sample_sections *sections)
{
    vector_destroy(&sections->list);
}

static struct error *decode_frames(struct sample_decoder *decoder, struct sample_context *context)
{
    struct cursor *const in = &decoder->in;
    const uint64_t depth = cursor_uleb128(in);
    cursor_require(in, depth, 3);
    TRY(cursor_check(in, "a context"));
    if (depth == 0)
        return malformed_at(in->offset - 1, "a context has no frames");
    if (depth > SAMPLE_DEPTH_LIMIT)
        return sample_too_deep("the calls of a context");
    struct sample_frame *const frames =
        arena_alloc(&decoder->profile->arena, depth * sizeof(*frames));
    TRY_ALLOC(frames);
    for (size_t i = 0; i < depth; i++) {
        TRY(sample_decode_name(decoder, &frames[i].name));
        TRY(sample_decode_location(in, &frames[i].location));
    }
    frames[depth - 1].location = 0;
    *context = (struct sample_context){frames, depth};
    return NULL;
}

static struct error *decode_contexts(struct sample_decoder *decoder)
{
    decoder->contexts.count = 0;
    for (uint64_t count = cursor_uleb128(&decoder->in); count; count--) {
        struct sample_context context;
        TRY(decode_frames(decoder, &context));
        TRY_ALLOC(vector_push(&decoder->contexts, context));
    }
    return NULL;
}

static struct error *decode_symbols(struct sample_decoder *decoder)
{
    while (cursor_left(&decoder->in)) {
        struct span text;
        TRY(sample_decode_text(&decoder->in, &text));
        TRY_ALLOC(sample_name_of_text(&decoder->profile->symbols, text));
    }
    return NULL;
}

/* `body` is normalized, or NULL if the metadata describes one that the file does not hold. */
static struct error *decode_body_metadata(struct sample_decoder *decoder, uint64_t flags,
                                          struct sample_body *body, size_t depth)
{
    struct cursor *const in = &decoder->in;
    if (depth > SAMPLE_DEPTH_LIMIT)
        return sample_too_deep("inlined calls");
    const uint64_t checksum = flags & SAMPLE_METADATA_CHECKSUMS ? cursor_uleb128(in) : 0;
    const uint64_t attributes = flags & SAMPLE_METADATA_ATTRIBUTES ? cursor_uleb128(in) : 0;
    if (attributes > UINT32_MAX)
        return malformed_at(in->offset, "a function's attributes are out of range");
    if (body) {
        body->checksum = checksum;
        body->attributes = (uint32_t)attributes;
    }
    for (uint64_t count = decoder->profile->traits.contexts ? 0 : cursor_uleb128(in); count--;) {
        struct sample_entry key = {0};
        TRY(sample_decode_location(in, &key.location));
        TRY(sample_decode_name(decoder, &key.name));
        const struct sample_entry *const call =
            body ? sample_list_find(&body->callees, key.location, key.name) : NULL;
        TRY(decode_body_metadata(decoder, flags, call ? call->callee : NULL, depth + 1));
    }
    return NULL;
}

static struct error *decode_metadata(struct sample_decoder *decoder, uint64_t flags)
{
    struct sample_profile *const profile = decoder->profile;
    profile->traits.probes |= !!(flags & SAMPLE_METADATA_CHECKSUMS);
    vector_for_each(function, &profile->functions) {
        struct sample_losses losses = {0};
        TRY(sample_body_normalize(function->body, &profile->arena, &losses));
        function->body->saturated = losses.saturated;
    }
    while (cursor_left(&decoder->in)) {
        struct sample_frame frame;
        struct sample_context context;
        TRY(sample_decode_context(decoder, &frame, &context));
        const struct sample_function *const function = sample_profile_find(profile, context);
        TRY(decode_body_metadata(decoder, flags, function ? function->body : NULL, 0));
    }
    return NULL;
}

static void take_summary_flags(struct sample_decoder *decoder, uint64_t flags)
{
    struct sample_traits *const traits = &decoder->profile->traits;
    traits->contexts |= !!(flags & SAMPLE_SUMMARY_CONTEXTS);
    traits->preinlined |= !!(flags & SAMPLE_SUMMARY_PREINLINED);
    traits->flow_sensitive |= !!(flags & SAMPLE_SUMMARY_FLOW_SENSITIVE);
    decoder->vtables = flags & SAMPLE_SUMMARY_VTABLES;
}

static struct error *decode_section(struct sample_decoder *decoder,
                                    const struct sample_section *section, struct summary *summary)
{
    switch (section->type) {
    case SAMPLE_SECTION_SUMMARY:
        take_summary_flags(decoder, section->flags);
        return sample_decode_summary(&decoder->in, summary);
    case SAMPLE_SECTION_NAMES:
        decoder->profile->traits.unique_names |= !!(section->flags & SAMPLE_NAMES_UNIQUE);
        return sample_decode_names(decoder, section->flags);
    case SAMPLE_SECTION_CONTEXTS:
        return decode_contexts(decoder);
    case SAMPLE_SECTION_SYMBOLS:
        return decode_symbols(decoder);
    case SAMPLE_SECTION_METADATA:
        return decode_metadata(decoder, section->flags);
    default:
        return sample_decode_functions(decoder);
    }
}

static struct error *decode_whole_section(struct sample_decoder *decoder,
                                          const struct sample_section *section,
                                          struct summary *summary)
{
    TRY(decode_section(decoder, section, summary));
    TRY(cursor_check(&decoder->in, "its last entry"));
    if (cursor_left(&decoder->in))
        return malformed_at(decoder->in.offset, "the section goes on past its contents");
    return NULL;
}

static bool is_needed(const struct sample_section *section)
{
    const bool is_known =
        (section->type >= SAMPLE_SECTION_SUMMARY && section->type <= SAMPLE_SECTION_CONTEXTS) ||
        section->type == SAMPLE_SECTION_FUNCTIONS;
    return section->size && is_known && section->type != SAMPLE_SECTION_OFFSETS;
}

static struct cursor cursor_of_section(struct span contents, const struct sample_section *section)
{
    struct cursor in = cursor_of(contents);
    cursor_seek(&in, section->offset);
    return cursor_take_part(&in, section->size);
}

static struct error *read_compressed(struct sample_decoder *decoder,
                                     const struct sample_section *section, struct summary *summary)
{
    const uint64_t size = cursor_uleb128(&decoder->in);
    const struct span stream = cursor_take(&decoder->in, cursor_uleb128(&decoder->in));
    TRY(cursor_check(&decoder->in, "the compressed data"));
    AUTO(arena) memory = {0};
    struct span inflated;
    TRY(zlib_inflate(stream, size, &memory, &inflated));
    decoder->in = (struct cursor){.input = inflated, .is_part = true};
    return decode_whole_section(decoder, section, summary);
}

/* Bounds the work before any is done: many sections could each cost as much as the whole. */
static struct error *check_workload(struct span contents, const struct sample_sections *sections)
{
    uint64_t inflated = 0, metadata_sections = 0;
    vector_for_each(section, &sections->list) {
        if (!is_needed(section))
            continue;
        struct cursor in = cursor_of_section(contents, section);
        if (section->flags & SAMPLE_FLAG_COMPRESSED)
            inflated = saturating_add(inflated, cursor_uleb128(&in));
        if (section->type == SAMPLE_SECTION_METADATA && metadata_sections++)
            return malformed_at(section->offset, "a second section of metadata");
    }
    if (inflated > ZLIB_SIZE_LIMIT)
        return error_new(ERROR_UNSUPPORTED,
                         "the sections inflate to %" PRIu64 " bytes, past the limit of 4 GiB",
                         inflated);
    return NULL;
}

struct error *sample_extensible_read(struct span contents, struct sample_profile *profile,
                                     struct summary *summary)
{
    AUTO(sample_sections) sections = {0};
    TRY(sample_sections_read(contents, &sections));
    TRY(check_workload(contents, &sections));
    AUTO(sample_decoder) decoder = {.profile = profile};
    vector_for_each(section, &sections.list) {
        if (!is_needed(section))
            continue;
        decoder.in = cursor_of_section(contents, section);
        if (section->flags & SAMPLE_FLAG_COMPRESSED)
            TRY(error_context(read_compressed(&decoder, section, summary),
                              "in the compressed section at byte %" PRIu64, section->offset));
        else
            TRY(decode_whole_section(&decoder, section, summary));
    }
    return NULL;
}
