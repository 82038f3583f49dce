#include "heap/codec/raw_read.h"

#include "heap/codec/raw_extension.h"

#include <inttypes.h>

/* Unrolled over the fields, so that every width is a constant. */
static inline struct heap_block unpack(const struct heap_raw_layout *layout, const char *bytes)
{
    struct heap_block block;
#define X(member, name, width, first, last, rule)      \
    block.member = 0;                                  \
    if (layout->fields & HEAP_FIELD_BIT(member)) {     \
        block.member = load_uint(bytes, width, false); \
        bytes += (width);                              \
    }
    HEAP_BLOCK_FIELDS(X)
#undef X
    return block;
}

/* The bytes from `start` to `end` of a dump. */
static struct cursor section_of(struct cursor dump, uint64_t start, uint64_t end)
{
    cursor_take(&dump, start);
    return cursor_take_part(&dump, end - start);
}

static struct error *read_segments(struct heap_dump *dump, struct cursor in)
{
    const uint64_t count = cursor_u64(&in);
    struct cursor table = in;
    dump->segment_bytes = cursor_take_array(&table, count, dump->layout.segment_size);
    TRY(cursor_check(&table, "the segments"));
    for (uint64_t i = 0; i < count; i++) {
        const size_t offset = in.offset;
        struct heap_segment segment = {.start = cursor_u64(&in)};
        segment.end = cursor_u64(&in);
        segment.offset = cursor_u64(&in);
        const uint64_t id_size = dump->layout.has_build_ids ? cursor_u64(&in) : 0;
        if (id_size > HEAP_BUILD_ID_MAX)
            return malformed_at(offset, "a segment has a build id of %" PRIu64 " bytes", id_size);
        if (segment.end < segment.start)
            return malformed_at(offset, "a segment ends before it starts");
        segment.build_id = span_slice(cursor_take(&in, HEAP_BUILD_ID_MAX), 0, id_size);
        TRY_ALLOC(vector_push(&dump->segments, segment));
    }
    return NULL;
}

static struct error *read_blocks(struct heap_dump *dump, struct cursor in)
{
    const struct heap_raw_layout *const layout = &dump->layout;
    const uint64_t count = cursor_u64(&in);
    cursor_require(&in, count, sizeof(uint64_t) + layout->block_size);
    TRY(cursor_check(&in, "the info blocks"));
    TRY_ALLOC(vector_reserve(&dump->contexts, count));
    for (uint64_t i = 0; i < count; i++) {
        cursor_u64(&in);
        const char *const block = cursor_take(&in, layout->block_size).data;
        TRY(cursor_check(&in, "an info block"));
        cursor_take_array(&in, unpack(layout, block).access_histogram_size,
                          layout->histogram_entry_size);
        dump->contexts.items[dump->contexts.count++] = (struct heap_raw_context){.block = block};
    }
    return cursor_check(&in, "a histogram");
}

static uint64_t stack_id_of(const struct heap_raw_context *context)
{
    return load_u64(context->block - sizeof(uint64_t));
}

static struct error *index_blocks(const struct heap_dump *dump, struct span file, struct map *by_id)
{
    for (size_t i = 0; i < dump->contexts.count; i++) {
        const struct heap_raw_context *const context = &dump->contexts.items[i];
        size_t other;
        if (map_find(by_id, stack_id_of(context), &other))
            return malformed_at((size_t)(context->block - file.data),
                                "a second info block for stack %" PRIu64, stack_id_of(context));
        TRY_ALLOC(map_add(by_id, stack_id_of(context), i));
    }
    return NULL;
}

/* Runtimes write blocks and stacks in the same order, so the map is seldom needed. */
static struct error *read_stacks(struct heap_dump *dump, struct cursor in)
{
    AUTO(map) by_id = {0};
    const uint64_t count = cursor_u64(&in);
    TRY(cursor_check(&in, "the stacks"));
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t id = cursor_u64(&in);
        const uint64_t depth = cursor_u64(&in);
        const char *const addresses = cursor_take_array(&in, depth, sizeof(uint64_t)).data;
        TRY(cursor_check(&in, "a stack"));
        dump->address_count += depth;
        size_t owner = i;
        if (i >= dump->contexts.count || stack_id_of(&dump->contexts.items[i]) != id) {
            if (!by_id.count)
                TRY(index_blocks(dump, in.input, &by_id));
            if (!map_find(&by_id, id, &owner))
                continue;
        }
        dump->contexts.items[owner].addresses = addresses;
    }
    vector_for_each(context, &dump->contexts)
        if (!context->addresses)
            return malformed_at((size_t)(context->block - in.input.data),
                                "an info block is for stack %" PRIu64 ", which is not there",
                                stack_id_of(context));
    return NULL;
}

static struct error *read_header(struct cursor in, struct heap_raw_header *header,
                                 struct heap_raw_layout *layout)
{
    const size_t start = in.offset;
    const struct span bytes = cursor_take(&in, sizeof(*header));
    TRY(cursor_check(&in, "the header"));
    memcpy(header, bytes.data, sizeof(*header));
    if (header->magic != HEAP_RAW_MAGIC)
        return malformed_at(start, "what follows a dump is not another dump");
    if (!heap_raw_layout_of(header->version, layout))
        return error_new(ERROR_UNSUPPORTED,
                         "raw heap profile version %" PRIu64 " is not supported, only %d to %d",
                         header->version, HEAP_RAW_FIRST_VERSION, HEAP_RAW_LAST_VERSION);
    if (header->segments_offset < sizeof(*header) ||
        header->blocks_offset < header->segments_offset ||
        header->stacks_offset < header->blocks_offset || header->total_size < header->stacks_offset)
        return malformed_at(start, "the sections of a dump are out of order");
    return NULL;
}

static struct error *read_dump(struct heap_dump *dump, struct cursor *file)
{
    struct heap_raw_header header;
    TRY(read_header(*file, &header, &dump->layout));
    dump->version = header.version;
    const struct cursor in = cursor_take_part(file, header.total_size);
    TRY(cursor_check(file, "the dump"));
    TRY(read_segments(dump, section_of(in, header.segments_offset, header.blocks_offset)));
    TRY(read_blocks(dump, section_of(in, header.blocks_offset, header.stacks_offset)));
    TRY(read_stacks(dump, section_of(in, header.stacks_offset, header.total_size)));
    return heap_extension_read(dump, section_of(in, sizeof(header), header.segments_offset),
                               in.offset);
}

static void heap_dump_destroy(struct heap_dump *dump)
{
    vector_destroy(&dump->segments);
    vector_destroy(&dump->contexts);
    vector_destroy(&dump->mappings);
}

/* Each of our own dumps covers its process from the start, so only the last one counts. */
static struct error *keep_dump(struct heap_raw *raw, struct map *by_run, struct heap_dump *dump)
{
    size_t index;
    if (heap_dump_is_ours(dump) && map_find(by_run, dump->extension.run_id, &index)) {
        struct heap_dump *const other = &raw->dumps.items[index];
        if (dump->extension.sequence > other->extension.sequence) {
            heap_dump_destroy(other);
            *other = TAKE(*dump);
        }
        return NULL;
    }
    if (heap_dump_is_ours(dump))
        TRY_ALLOC(map_add(by_run, dump->extension.run_id, raw->dumps.count));
    TRY_ALLOC(vector_push(&raw->dumps, TAKE(*dump)));
    return NULL;
}

struct error *heap_raw_open(struct heap_raw *raw, struct span file)
{
    AUTO(map) by_run = {0};
    struct cursor in = cursor_of(file);
    do {
        AUTO(heap_dump) dump = {0};
        TRY(read_dump(&dump, &in));
        TRY(keep_dump(raw, &by_run, &dump));
    } while (cursor_left(&in));
    return NULL;
}

void heap_raw_destroy(struct heap_raw *raw)
{
    vector_for_each(dump, &raw->dumps)
        heap_dump_destroy(dump);
    vector_destroy(&raw->dumps);
}

static bool same_process(const struct heap_dump *a, const struct heap_dump *b)
{
    return !heap_dump_is_ours(a) && !heap_dump_is_ours(b) && a->version == b->version &&
           span_equal(a->segment_bytes, b->segment_bytes);
}

size_t heap_raw_run_length(const struct heap_raw *raw, size_t first)
{
    size_t end = first + 1;
    while (end < raw->dumps.count && same_process(&raw->dumps.items[first], &raw->dumps.items[end]))
        end++;
    return end - first;
}

struct span heap_dump_addresses(const struct heap_dump *dump, size_t context)
{
    const char *const addresses = dump->contexts.items[context].addresses;
    return (struct span){addresses, load_u64(addresses - sizeof(uint64_t)) * sizeof(uint64_t)};
}

/* Zeros would say that nothing was ever touched, and make every long-lived block cold. */
static void estimate_densities(struct heap_block *block)
{
    const uint64_t count = MAX(block->alloc_count, 1);
    const uint64_t density =
        saturating_multiply(block->total_access_count, 100) / MAX(block->total_size, 1);
    const uint64_t per_second =
        saturating_multiply(density, 1000) / MAX(block->total_lifetime / count, 1);
    block->min_access_density = block->max_access_density = density;
    block->total_access_density = saturating_multiply(density, count);
    block->min_lifetime_access_density = block->max_lifetime_access_density = per_second;
    block->total_lifetime_access_density = saturating_multiply(per_second, count);
}

struct heap_block heap_dump_block(const struct heap_dump *dump, size_t context)
{
    struct heap_block block = unpack(&dump->layout, dump->contexts.items[context].block);
    block.access_histogram = 0;
    if (!(dump->layout.fields & HEAP_FIELD_BIT(total_lifetime_access_density)))
        estimate_densities(&block);
    if (heap_dump_is_ours(dump)) {
        const struct heap_extension_context extra = heap_dump_extension_of(dump, context);
        block.alloc_count = extra.alloc_count;
        block.min_size = extra.min_size;
        block.max_size = extra.max_size;
    }
    if (dump->extension.flags & HEAP_NO_ACCESS_COUNTS)
        block.total_lifetime_access_density =
            MAX(block.total_lifetime_access_density,
                saturating_multiply(block.alloc_count, HEAP_NEUTRAL_DENSITY));
    return block;
}

void heap_dump_add_histogram(const struct heap_dump *dump, size_t context, size_t size,
                             uint64_t *sums)
{
    const size_t width = dump->layout.histogram_entry_size;
    const char *entry = dump->contexts.items[context].block + dump->layout.block_size;
    for (size_t i = 0; i < size; i++, entry += width)
        sums[i] = saturating_add(sums[i], width == sizeof(uint16_t)
                                              ? heap_histogram_decode(load_u16(entry))
                                              : load_u64(entry));
}
