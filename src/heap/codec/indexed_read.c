#include "heap/codec/indexed_read.h"

#include "base/pages.h"
#include "common/indexed_header.h"
#include "format/counts.h"
#include "format/release.h"
#include "heap/codec/data_access.h"
#include "heap/codec/listing.h"
#include "heap/codec/table.h"

#include <inttypes.h>

static struct error *read_schema(struct heap_section *section, struct cursor *in)
{
    const uint64_t count = cursor_u64(in);
    for (uint64_t i = 0; i < count; i++) {
        const size_t offset = in->offset;
        const uint64_t index = cursor_u64(in) - 1;
        TRY(cursor_check(in, "the heap schema"));
        if (index >= HEAP_FIELD_COUNT || section->fields & UINT32_C(1) << index)
            return malformed_at(offset, "the heap schema has an unknown or repeated field");
        section->fields |= UINT32_C(1) << index;
        section->schema[i] = (uint8_t)index;
    }
    return cursor_check(in, "the header of the heap section");
}

static void read_summary(struct heap_summary *summary, struct cursor *in)
{
    const uint32_t count = cursor_u32(in);
    const struct span values = cursor_take_array(in, count, sizeof(uint64_t));
    memcpy(summary, values.data, MIN(values.size, sizeof(*summary)));
}

struct error *heap_section_open(struct heap_section *section, struct span file)
{
    struct cursor in = cursor_of(file);
    struct indexed_header header;
    TRY(indexed_header_take(&in, &header));
    const uint64_t offset = header.offsets[INDEXED_SECTION_HEAP];
    if (!offset)
        return error_new(ERROR_UNSUPPORTED, "the indexed profile holds no heap data");
    cursor_seek(&in, offset);
    const uint64_t first = cursor_u64(&in);
    TRY(cursor_check(&in, "the header of the heap section"));
    const struct heap_indexed_layout *const layout = heap_indexed_layout_starting(first);
    if (!layout)
        return error_new(ERROR_UNSUPPORTED,
                         "indexed heap profile version %" PRIu64 " is not supported, only 0 to %d",
                         first, HEAP_INDEXED_LAST_VERSION);
    *section = (struct heap_section){.file = file, .layout = layout};
    section->release = release_first_with_indexed(header.version)->llvm;
    if (!layout->has_version)
        cursor_seek(&in, offset);
    for (size_t i = 0; i < layout->part_count; i++)
        section->offsets[layout->parts[i]] = cursor_u64(&in);
    if (layout->has_summary)
        read_summary(&section->summary, &in);
    TRY(read_schema(section, &in));
    const bool frames_first = layout->stacks == HEAP_STACKS_IN_TREE;
    section->offsets[frames_first ? HEAP_PART_FRAMES : HEAP_PART_RECORDS] = in.offset;
    return NULL;
}

struct reading {
    const struct heap_section *section;
    struct heap_profile *profile;
    struct heap_listing listing;
    struct map frame_map, stack_map; /* from keys in the file to the profile's numbers */
    VECTOR(uint32_t) frames;         /* the same for the frame array */
    struct span tree;
    uint32_t *tree_stacks; /* for each frame in the tree: the stack that it tops, once known */
    VECTOR(uint32_t) path;
};

static void reading_destroy(struct reading *reading)
{
    heap_listing_destroy(&reading->listing);
    map_destroy(&reading->frame_map);
    map_destroy(&reading->stack_map);
    vector_destroy(&reading->frames);
    free(reading->tree_stacks);
    vector_destroy(&reading->path);
}

static struct error *read_frame(struct reading *reading, struct cursor *in, uint32_t *index)
{
    struct heap_frame frame = {.guid = cursor_u64(in)};
    frame.line_offset = cursor_u32(in);
    frame.column = cursor_u32(in);
    frame.is_inline = cursor_u8(in);
    return heap_frame_add(&reading->profile->stacks, &frame, index);
}

static struct error *add_key(struct map *map, uint64_t key, uint32_t number, size_t offset)
{
    size_t other;
    if (map_find(map, key, &other))
        return malformed_at(offset, "a table has the key 0x%" PRIx64 " twice", key);
    TRY_ALLOC(map_add(map, key, number));
    return NULL;
}

static struct error *visit_frame(void *context, uint64_t key, struct cursor *data)
{
    struct reading *const reading = context;
    uint32_t index;
    TRY(read_frame(reading, data, &index));
    return add_key(&reading->frame_map, key, index, data->offset);
}

static struct error *read_frame_keys(struct reading *reading, struct cursor *in, uint64_t count,
                                     uint32_t *stack)
{
    const struct span keys = cursor_take_array(in, count, sizeof(uint64_t));
    *stack = HEAP_EMPTY_STACK;
    for (size_t end = keys.size; end; end -= sizeof(uint64_t)) {
        size_t frame;
        if (!map_find(&reading->frame_map, load_u64(keys.data + end - sizeof(uint64_t)), &frame))
            return malformed_at(in->offset - keys.size, "a stack has a frame that is not there");
        TRY(heap_stack_push(&reading->profile->stacks, stack, (uint32_t)frame));
    }
    return NULL;
}

static struct error *visit_stack(void *context, uint64_t key, struct cursor *data)
{
    struct reading *const reading = context;
    uint32_t stack;
    TRY(read_frame_keys(reading, data, cursor_left(data) / sizeof(uint64_t), &stack));
    return add_key(&reading->stack_map, key, stack, data->offset);
}

static struct error *read_tables(struct reading *reading)
{
    const struct heap_section *const section = reading->section;
    const uint64_t *const at = section->offsets;
    const struct heap_table frames = {at[HEAP_PART_FRAMES], at[HEAP_PART_FRAME_BUCKETS], true};
    const struct heap_table stacks = {at[HEAP_PART_STACKS], at[HEAP_PART_STACK_BUCKETS], false};
    TRY(heap_table_read(section->file, frames, "the frame table", visit_frame, reading));
    if (section->layout->stacks == HEAP_STACKS_IN_PLACE)
        return NULL;
    return heap_table_read(section->file, stacks, "the stack table", visit_stack, reading);
}

/* A bound: every site takes at least a stack and a u32 for each field. */
static struct error *expect_contexts(struct reading *reading)
{
    const struct heap_section *const section = reading->section;
    const size_t site_size = sizeof(uint32_t) * (2 + heap_field_count(section->fields));
    const size_t sites = (section->file.size - section->offsets[HEAP_PART_RECORDS]) / site_size;
    return heap_listing_expect(&reading->listing, sites, reading->tree.size / sizeof(uint32_t));
}

static struct error *read_arrays(struct reading *reading)
{
    const uint64_t *const at = reading->section->offsets;
    if (at[HEAP_PART_STACKS] < at[HEAP_PART_FRAMES] || at[HEAP_PART_RECORDS] < at[HEAP_PART_STACKS])
        return malformed_at(at[HEAP_PART_FRAMES], "the parts of the heap section are out of order");
    struct cursor in = cursor_of(reading->section->file);
    cursor_seek(&in, at[HEAP_PART_FRAMES]);
    struct cursor frames = cursor_take_part(&in, at[HEAP_PART_STACKS] - at[HEAP_PART_FRAMES]);
    reading->tree = cursor_take(&in, at[HEAP_PART_RECORDS] - at[HEAP_PART_STACKS]);
    TRY(cursor_check(&in, "the array of stacks"));
    while (cursor_left(&frames) >= HEAP_FRAME_SIZE) {
        uint32_t index;
        TRY(read_frame(reading, &frames, &index));
        TRY_ALLOC(vector_push(&reading->frames, index));
    }
    TRY_ALLOC(reading->tree_stacks = calloc(reading->tree.size / 4 + 1, sizeof(uint32_t)));
    prefer_huge_pages(reading->tree_stacks, reading->tree.size);
    return expect_contexts(reading);
}

/* Beyond the end it is neither a frame nor a possible depth. */
static uint32_t tree_entry(const struct reading *reading, uint64_t position)
{
    return position < reading->tree.size / 4 ? load_u32(reading->tree.data + 4 * position)
                                             : INT32_MAX;
}

/* Stops where it joins a stack that is known, so that each entry of the tree is read once. */
static struct error *read_tree_stack(struct reading *reading, struct cursor *in, uint32_t *stack)
{
    struct heap_stacks *const stacks = &reading->profile->stacks;
    const size_t offset = in->offset;
    uint64_t position = cursor_u32(in);
    TRY(cursor_check(in, "a heap record"));
    const uint32_t depth = tree_entry(reading, position);
    *stack = HEAP_EMPTY_STACK;
    reading->path.count = 0;
    while (reading->path.count < depth) {
        const uint32_t entry = tree_entry(reading, ++position);
        if (entry > INT32_MAX)
            position += (UINT64_C(1) << 32) - entry;
        if (tree_entry(reading, position) >= reading->frames.count)
            return malformed_at(offset, "a stack has a frame that is not there");
        if ((*stack = reading->tree_stacks[position]) != HEAP_EMPTY_STACK)
            break;
        TRY_ALLOC(vector_push(&reading->path, (uint32_t)position));
    }
    if (heap_stack_depth(stacks, *stack) + reading->path.count != depth)
        return malformed_at(offset, "stacks that share their outer frames disagree on the depth");
    while (reading->path.count) {
        position = reading->path.items[--reading->path.count];
        TRY(heap_stack_push(stacks, stack, reading->frames.items[tree_entry(reading, position)]));
        reading->tree_stacks[position] = *stack;
    }
    return NULL;
}

static struct error *read_stack(struct reading *reading, struct cursor *in, uint32_t *stack)
{
    const enum heap_stack_form form = reading->section->layout->stacks;
    if (form == HEAP_STACKS_IN_TREE)
        return read_tree_stack(reading, in, stack);
    const uint64_t number = cursor_u64(in);
    TRY(cursor_check(in, "a heap record"));
    if (form == HEAP_STACKS_IN_PLACE)
        return read_frame_keys(reading, in, number, stack);
    size_t found;
    if (!map_find(&reading->stack_map, number, &found))
        return malformed_at(in->offset - sizeof(number), "a record has a stack that is not there");
    *stack = (uint32_t)found;
    return NULL;
}

/* Sites of a tree have one size, so the stack of a later one can be fetched meanwhile. */
static void look_ahead(const struct reading *reading, const struct cursor *in, size_t site_size)
{
    if (!reading->tree.size || cursor_left(in) < 5 * site_size)
        return;
    const size_t position = load_u32(in->input.data + in->offset + 4 * site_size);
    for (size_t i = position; i < MIN(position + 17, reading->tree.size / 4); i += 16) {
        __builtin_prefetch(reading->tree.data + 4 * i);
        __builtin_prefetch(&reading->tree_stacks[i]);
    }
}

static struct error *read_allocation(struct reading *reading, struct heap_record *record,
                                     struct cursor *in)
{
    const size_t start = in->offset;
    uint32_t stack;
    TRY(read_stack(reading, in, &stack));
    struct heap_block block = {0};
    for (size_t i = 0; i < heap_field_count(reading->section->fields); i++) {
        const struct heap_field *const field = heap_field_at(reading->section->schema[i]);
        heap_field_set(&block, field, cursor_uint(in, field->width));
    }
    look_ahead(reading, in, in->offset - start);
    return heap_listing_add(&reading->listing, record, stack, &block);
}

static struct error *read_call(struct reading *reading, struct heap_record *record,
                               struct cursor *in)
{
    TRY_ALLOC(vector_push(&record->calls, (struct heap_call_site){0}));
    struct heap_call_site *const call = &record->calls.items[record->calls.count - 1];
    TRY(read_stack(reading, in, &call->stack));
    const uint64_t count = reading->section->layout->has_callees ? cursor_u64(in) : 0;
    const struct span callees = cursor_take_array(in, count, sizeof(uint64_t));
    for (size_t at = 0; at < callees.size; at += sizeof(uint64_t))
        TRY_ALLOC(vector_push(&call->callees, load_u64(callees.data + at)));
    return NULL;
}

static struct error *visit_record(void *context, uint64_t guid, struct cursor *data)
{
    struct reading *const reading = context;
    const size_t known = reading->profile->records.count;
    struct heap_record *record;
    TRY(heap_record_add(reading->profile, guid, &record));
    if (reading->profile->records.count == known)
        return malformed_at(data->offset, "a second heap record for GUID 0x%" PRIx64, guid);
    for (uint64_t left = cursor_u64(data); left; left--)
        TRY(read_allocation(reading, record, data));
    for (uint64_t left = cursor_u64(data); left; left--)
        TRY(read_call(reading, record, data));
    if (cursor_left(data))
        return malformed_at(data->offset, "a heap record is longer than its sites");
    return NULL;
}

struct error *heap_section_read(const struct heap_section *section, struct heap_profile *profile)
{
    AUTO(reading) reading = {.section = section, .profile = profile, .listing.profile = profile};
    const uint64_t *const at = section->offsets;
    TRY(section->layout->stacks == HEAP_STACKS_IN_TREE ? read_arrays(&reading)
                                                       : read_tables(&reading));
    const struct heap_table records = {at[HEAP_PART_RECORDS], at[HEAP_PART_RECORD_BUCKETS], true};
    TRY(heap_table_read(section->file, records, "the heap records", visit_record, &reading));
    profile->origin = (struct heap_origin){.runs = 1,
                                           .release = section->release,
                                           .missing_fields = HEAP_ALL_FIELDS & ~section->fields};
    if (!at[HEAP_PART_DATA_ACCESS])
        return NULL;
    struct cursor in = cursor_of(section->file);
    cursor_seek(&in, at[HEAP_PART_DATA_ACCESS]);
    return heap_data_access_read(&in, &profile->data_access);
}
