#include "format/heap_indexed.h"

#define FRAME_TABLE HEAP_PART_FRAMES, HEAP_PART_FRAME_BUCKETS
#define STACK_TABLE HEAP_PART_STACKS, HEAP_PART_STACK_BUCKETS
#define RECORD_TABLE HEAP_PART_RECORDS, HEAP_PART_RECORD_BUCKETS

static const struct heap_indexed_layout layouts[HEAP_INDEXED_LAST_VERSION + 1] = {
    {.version = 0,
     .first_release = 16,
     .last_release = 19,
     .stacks = HEAP_STACKS_IN_PLACE,
     .fixed_fields = HEAP_ALL_FIELDS & ~HEAP_HISTOGRAM_FIELDS,
     .part_count = 3,
     .parts = {HEAP_PART_RECORD_BUCKETS, FRAME_TABLE}},
    {.version = 1,
     .first_release = 19,
     .last_release = 19,
     .has_version = true,
     .stacks = HEAP_STACKS_IN_PLACE,
     .part_count = 3,
     .parts = {HEAP_PART_RECORD_BUCKETS, FRAME_TABLE}},
    {.version = 2,
     .first_release = 19,
     .has_version = true,
     .stacks = HEAP_STACKS_IN_TABLE,
     .part_count = 5,
     .parts = {HEAP_PART_RECORD_BUCKETS, FRAME_TABLE, STACK_TABLE}},
    {.version = 3,
     .first_release = 19,
     .has_version = true,
     .stacks = HEAP_STACKS_IN_TREE,
     .part_count = 3,
     .parts = {HEAP_PART_STACKS, RECORD_TABLE}},
    {.version = 4,
     .first_release = 21,
     .has_version = true,
     .has_summary = true,
     .has_callees = true,
     .has_data_access = true,
     .stacks = HEAP_STACKS_IN_TREE,
     .part_count = 4,
     .parts = {HEAP_PART_STACKS, RECORD_TABLE, HEAP_PART_DATA_ACCESS}},
};

const struct heap_indexed_layout *heap_indexed_layout_of(uint64_t version)
{
    return version <= HEAP_INDEXED_LAST_VERSION ? &layouts[version] : NULL;
}

const struct heap_indexed_layout *heap_indexed_layout_starting(uint64_t first_number)
{
    /* No table starts within the section's three offsets, so no offset is as small as this. */
    const uint64_t smallest_offset = 3 * sizeof(uint64_t);
    if (first_number >= smallest_offset)
        return &layouts[0];
    return first_number ? heap_indexed_layout_of(first_number) : NULL;
}

const struct heap_indexed_layout *heap_indexed_layout_for_release(unsigned release)
{
    const struct heap_indexed_layout *const usual = &layouts[HEAP_INDEXED_DEFAULT_VERSION];
    return release && release < usual->first_release ? &layouts[0] : usual;
}

unsigned heap_release_of_raw(uint64_t raw_version)
{
    static const uint8_t releases[HEAP_RAW_LAST_VERSION + 1] = {[2] = 16, 17, 19, 22};
    return raw_version <= HEAP_RAW_LAST_VERSION ? releases[raw_version] : 0;
}
