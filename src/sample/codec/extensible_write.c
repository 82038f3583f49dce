/*
 * Writes the extensible encoding of sample profiles. A table of offsets can only be written after
 * its functions, but compilers must read it first: so the header lists the sections in another
 * order than that of the file.
 */
#include "base/zlib.h"
#include "sample/codec/encodings.h"

enum {
    COMPRESSION_LEVEL = 6
};

struct planned_section {
    enum sample_section_type type;
    unsigned place; /* in the header */
    uint64_t flags;
};

/* Both are in the order of the file. */
static const struct planned_section whole_layout[] = {
    {SAMPLE_SECTION_SUMMARY, 0, 0},  {SAMPLE_SECTION_NAMES, 1, 0},
    {SAMPLE_SECTION_CONTEXTS, 2, 0}, {SAMPLE_SECTION_FUNCTIONS, 4, 0},
    {SAMPLE_SECTION_SYMBOLS, 5, 0},  {SAMPLE_SECTION_OFFSETS, 3, 0},
    {SAMPLE_SECTION_METADATA, 6, 0},
};

static const struct planned_section split_layout[] = {
    {SAMPLE_SECTION_SUMMARY, 0, 0},
    {SAMPLE_SECTION_NAMES, 1, 0},
    {SAMPLE_SECTION_FUNCTIONS, 3, 0},
    {SAMPLE_SECTION_OFFSETS, 2, 0},
    {SAMPLE_SECTION_FUNCTIONS, 5, SAMPLE_FLAG_FLAT},
    {SAMPLE_SECTION_OFFSETS, 4, SAMPLE_FLAG_FLAT},
    {SAMPLE_SECTION_SYMBOLS, 6, 0},
    {SAMPLE_SECTION_METADATA, 7, 0},
};

struct function_offset {
    uint64_t identity;
    uint64_t offset;
};

struct section_writer {
    const struct sample_profile *profile;
    const struct sample_write_options *options;
    struct sample_name_table names;
    struct sample_encoder encoder;
    uint32_t *identities;                   /* for each function, its place in its table */
    VECTOR(struct function_offset) offsets; /* of the last section of functions */
};

static void section_writer_destroy(struct section_writer *writer)
{
    sample_name_table_destroy(&writer->names);
    free(writer->identities);
    vector_destroy(&writer->offsets);
}

static uint64_t flag_if(bool condition, uint64_t flag)
{
    return condition ? flag : 0;
}

static struct error *write_summary(const struct section_writer *writer, uint64_t *flags)
{
    const struct sample_traits traits = writer->profile->traits;
    *flags |= flag_if(writer->options->partial, SAMPLE_SUMMARY_PARTIAL) |
              flag_if(traits.contexts, SAMPLE_SUMMARY_CONTEXTS) |
              flag_if(traits.flow_sensitive, SAMPLE_SUMMARY_FLOW_SENSITIVE) |
              flag_if(traits.preinlined, SAMPLE_SUMMARY_PREINLINED) |
              flag_if(writer->encoder.vtables, SAMPLE_SUMMARY_VTABLES);
    return sample_encode_summary(writer->profile, writer->encoder.out);
}

static void write_names(const struct section_writer *writer, uint64_t *flags)
{
    const struct sample_name_list *const names = &writer->names.list;
    struct buffer *const out = writer->encoder.out;
    const bool has_md5s = names->count && names->items[0]->is_md5;
    *flags |= flag_if(has_md5s && writer->profile->traits.unique_names, SAMPLE_NAMES_UNIQUE);
    vector_for_each(name, names)
        if (span_contains((*name)->text, SPAN(SAMPLE_UNIQUE_SUFFIX)))
            *flags |= SAMPLE_NAMES_UNIQUE;
    buffer_uleb128(out, names->count);
    if (!has_md5s && !writer->options->md5) {
        sample_encode_texts(names, out);
        return;
    }
    *flags |= SAMPLE_NAMES_MD5 | SAMPLE_NAMES_FIXED_MD5;
    vector_for_each(name, names)
        buffer_u64(out, sample_name_md5(*name));
}

/* As sample_context_compare(), but faster: the places of names are in their order. */
static int compare_contexts(const void *left, const void *right, void *context)
{
    const struct section_writer *const writer = context;
    const struct sample_function *const functions = writer->profile->functions.items;
    const struct sample_context a = functions[*(const uint32_t *)left].context;
    const struct sample_context b = functions[*(const uint32_t *)right].context;
    const uint32_t *const places = writer->names.places;
    for (size_t i = 0; i < MIN(a.depth, b.depth); i++) {
        const struct sample_frame x = a.frames[i], y = b.frames[i];
        if (x.name != y.name)
            return COMPARE(places[x.name->index], places[y.name->index]);
        if (x.location != y.location)
            return COMPARE(x.location, y.location);
    }
    return COMPARE(a.depth, b.depth);
}

static struct error *write_contexts(struct section_writer *writer)
{
    const struct sample_functions *const functions = &writer->profile->functions;
    struct buffer *const out = writer->encoder.out;
    AUTO_VECTOR(uint32_t) order = {0};
    for (uint32_t i = 0; writer->profile->traits.contexts && i < functions->count; i++)
        TRY_ALLOC(vector_push(&order, i));
    if (order.count)
        qsort_r(order.items, order.count, sizeof(*order.items), compare_contexts, writer);
    buffer_uleb128(out, order.count);
    for (uint32_t place = 0; place < order.count; place++) {
        const struct sample_context context = functions->items[order.items[place]].context;
        writer->identities[order.items[place]] = place;
        buffer_uleb128(out, context.depth);
        for (size_t i = 0; i < context.depth; i++) {
            sample_encode_name(&writer->encoder, context.frames[i].name);
            sample_encode_location(out, context.frames[i].location);
        }
    }
    return NULL;
}

static struct error *write_functions(struct section_writer *writer, uint64_t flags)
{
    const size_t start = writer->encoder.out->size;
    writer->offsets.count = 0;
    for (size_t i = 0; i < writer->profile->functions.count; i++) {
        const struct sample_body *const body = writer->profile->functions.items[i].body;
        if (writer->options->split && !body->callees.count != !!(flags & SAMPLE_FLAG_FLAT))
            continue;
        const struct function_offset entry = {writer->identities[i],
                                              writer->encoder.out->size - start};
        TRY_ALLOC(vector_push(&writer->offsets, entry));
        TRY(sample_encode_function(&writer->encoder, entry.identity, body));
    }
    return NULL;
}

static int compare_identities(const void *left, const void *right)
{
    const struct function_offset *const a = left, *const b = right;
    return COMPARE(a->identity, b->identity);
}

static void write_offsets(struct section_writer *writer, uint64_t *flags)
{
    /* In this order, a compiler finds all the contexts below a function right after it. */
    if (writer->profile->traits.contexts) {
        vector_sort(&writer->offsets, compare_identities);
        *flags |= SAMPLE_OFFSETS_BY_CONTEXT;
    }
    buffer_uleb128(writer->encoder.out, writer->offsets.count);
    vector_for_each(entry, &writer->offsets) {
        buffer_uleb128(writer->encoder.out, entry->identity);
        buffer_uleb128(writer->encoder.out, entry->offset);
    }
}

static struct error *write_symbols(const struct section_writer *writer)
{
    AUTO_FREE struct sample_name_list sorted = {0};
    TRY(sample_names_sorted(&writer->profile->symbols, &sorted));
    sample_encode_texts(&sorted, writer->encoder.out);
    return NULL;
}

static void write_body_metadata(const struct section_writer *writer, const struct sample_body *body,
                                uint64_t flags)
{
    struct buffer *const out = writer->encoder.out;
    if (flags & SAMPLE_METADATA_CHECKSUMS)
        buffer_uleb128(out, body->checksum);
    if (flags & SAMPLE_METADATA_ATTRIBUTES)
        buffer_uleb128(out, body->attributes);
    if (writer->profile->traits.contexts)
        return;
    buffer_uleb128(out, body->callees.count);
    vector_for_each(call, &body->callees) {
        sample_encode_location(out, call->location);
        sample_encode_name(&writer->encoder, call->name);
        write_body_metadata(writer, call->callee, flags);
    }
}

static void write_metadata(const struct section_writer *writer, uint64_t *flags)
{
    const struct sample_traits traits = writer->profile->traits;
    const uint64_t fields =
        flag_if(traits.probes, SAMPLE_METADATA_CHECKSUMS) |
        flag_if(traits.contexts || traits.preinlined, SAMPLE_METADATA_ATTRIBUTES);
    *flags |= fields;
    for (size_t i = 0; fields && i < writer->profile->functions.count; i++) {
        buffer_uleb128(writer->encoder.out, writer->identities[i]);
        write_body_metadata(writer, writer->profile->functions.items[i].body, fields);
    }
}

static struct error *write_contents(struct section_writer *writer, struct sample_section *section)
{
    switch (section->type) {
    case SAMPLE_SECTION_SUMMARY:
        return write_summary(writer, &section->flags);
    case SAMPLE_SECTION_CONTEXTS:
        return write_contexts(writer);
    case SAMPLE_SECTION_FUNCTIONS:
        return write_functions(writer, section->flags);
    case SAMPLE_SECTION_SYMBOLS:
        return write_symbols(writer);
    case SAMPLE_SECTION_NAMES:
        write_names(writer, &section->flags);
        return NULL;
    case SAMPLE_SECTION_OFFSETS:
        write_offsets(writer, &section->flags);
        return NULL;
    default:
        write_metadata(writer, &section->flags);
        return NULL;
    }
}

/* Replaces what `out` holds from `start` on. An empty section stays empty. */
static struct error *compress_tail(struct buffer *out, size_t start)
{
    const struct span plain = span_from(buffer_contents(out), start);
    if (!plain.size)
        return NULL;
    AUTO(buffer) stream = {0};
    TRY(zlib_deflate(plain, COMPRESSION_LEVEL, &stream));
    out->size = start;
    buffer_uleb128(out, plain.size);
    buffer_uleb128(out, stream.size);
    buffer_span(out, buffer_contents(&stream));
    return NULL;
}

static struct error *write_section(struct section_writer *writer,
                                   const struct planned_section *plan, size_t headers)
{
    struct buffer *const out = writer->encoder.out;
    struct sample_section section = {.type = plan->type, .flags = plan->flags, .offset = out->size};
    TRY(write_contents(writer, &section));
    TRY(buffer_check(out));
    if (writer->options->compress) {
        section.flags |= SAMPLE_FLAG_COMPRESSED;
        TRY(compress_tail(out, section.offset));
    }
    const uint64_t fields[] = {section.type, section.flags, section.offset,
                               out->size - section.offset};
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        buffer_patch_u64(out, headers + plan->place * sizeof(fields) + i * 8, fields[i]);
    return NULL;
}

/* Functions go by their names, until write_contexts() gives them contexts. */
static struct error *identify_functions(struct section_writer *writer)
{
    const struct sample_functions *const functions = &writer->profile->functions;
    TRY(sample_name_table_build(&writer->names, writer->profile));
    TRY_ALLOC(writer->identities = calloc(functions->count + 1, sizeof(*writer->identities)));
    for (size_t i = 0; i < functions->count; i++)
        writer->identities[i] =
            writer->names.places[sample_context_leaf(functions->items[i].context)->index];
    return NULL;
}

struct error *sample_extensible_write(const struct sample_profile *profile,
                                      const struct sample_write_options *options,
                                      struct buffer *out)
{
    AUTO(section_writer) writer = {.profile = profile, .options = options};
    TRY(identify_functions(&writer));
    writer.encoder =
        (struct sample_encoder){out, &writer.names, options->vtables || writer.names.has_vtables};
    const struct planned_section *const layout = options->split ? split_layout : whole_layout;
    const size_t count = options->split ? ARRAY_SIZE(split_layout) : ARRAY_SIZE(whole_layout);
    buffer_uleb128(out, SAMPLE_MAGIC_EXTENSIBLE);
    buffer_uleb128(out, SAMPLE_VERSION);
    buffer_u64(out, count);
    const size_t headers = out->size;
    buffer_zeros(out, count * sizeof(struct sample_section));
    for (size_t i = 0; i < count; i++)
        TRY(write_section(&writer, &layout[i], headers));
    return buffer_check(out);
}
