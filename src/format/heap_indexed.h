/*
 * The heap section of an indexed profile. All numbers are little-endian, nothing is aligned, and
 * offsets count from the start of the file.
 *
 *   version     u64; the oldest layout has none and starts with an offset instead
 *   offsets     u64 each, in the order of the layout's `parts`
 *   summary     u32 count, then that many u64
 *   schema      u64 count, then the u64 tag of each field that info blocks hold
 *   the parts
 *
 * Records are a hash table by function GUID. A record lists the function's allocation sites (a
 * stack and an info block each), then its call sites (a stack and, lately, the callees' GUIDs).
 * The versions differ mostly in how they spell a stack.
 */
#pragma once

#include "format/heap_raw.h"

enum {
    HEAP_INDEXED_LAST_VERSION = 4,
    HEAP_INDEXED_DEFAULT_VERSION = 3, /* LLVM 19 to 23 read it */
    HEAP_FRAME_SIZE = 17,             /* u64 GUID, u32 line offset, u32 column, u8 is inline */
};

enum heap_stack_form {
    HEAP_STACKS_IN_PLACE, /* u64 depth, then u64 keys into the frame table */
    HEAP_STACKS_IN_TABLE, /* a u64 key into the stack table, which holds keys of frames */
    /*
     * A u32 index into an array of u32. There stands the depth, followed by indexes into the frame
     * array. A negative entry -N says that the stack goes on N entries later, so that stacks share
     * their outer frames.
     */
    HEAP_STACKS_IN_TREE,
};

enum heap_part {
    HEAP_PART_RECORDS,
    HEAP_PART_RECORD_BUCKETS,
    HEAP_PART_FRAMES,
    HEAP_PART_FRAME_BUCKETS,
    HEAP_PART_STACKS,
    HEAP_PART_STACK_BUCKETS,
    HEAP_PART_DATA_ACCESS, /* 0 if there is none */
    HEAP_PART_COUNT,
};

#define HEAP_FIELD_BIT(member) (UINT32_C(1) << offsetof(struct heap_block, member) / 8)
#define HEAP_ALL_FIELDS ((UINT32_C(1) << HEAP_FIELD_COUNT) - 1)
#define HEAP_HISTOGRAM_FIELDS \
    (HEAP_FIELD_BIT(access_histogram_size) | HEAP_FIELD_BIT(access_histogram))

/* All that clang needs to tell cold from not cold. */
#define HEAP_HINT_FIELDS                                                                         \
    (HEAP_FIELD_BIT(alloc_count) | HEAP_FIELD_BIT(total_size) | HEAP_FIELD_BIT(total_lifetime) | \
     HEAP_FIELD_BIT(total_lifetime_access_density))

/* What clang 16 goes by instead. */
#define HEAP_EARLY_HINT_FIELDS \
    (HEAP_FIELD_BIT(max_access_count) | HEAP_FIELD_BIT(min_size) | HEAP_FIELD_BIT(min_lifetime))

struct heap_indexed_layout {
    uint8_t version;
    uint8_t first_release; /* the oldest LLVM that reads it */
    uint8_t last_release;  /* the newest; 0 if all later ones do */
    bool has_version, has_summary, has_callees, has_data_access;
    enum heap_stack_form stacks;
    uint32_t fixed_fields; /* if not 0, the only schema that all its readers take */
    uint8_t part_count;
    enum heap_part parts[5]; /* a part that is not listed starts right after the schema */
};

/* NULL for a version that we do not know. */
const struct heap_indexed_layout *heap_indexed_layout_of(uint64_t version);

/* The same, from the first number of a section. */
const struct heap_indexed_layout *heap_indexed_layout_starting(uint64_t first_number);

/* The layout to write for an LLVM release: of those it reads, the one that most others read. */
const struct heap_indexed_layout *heap_indexed_layout_for_release(unsigned release);

/* The oldest release that writes this raw version and can use a heap profile; 0 if none can. */
unsigned heap_release_of_raw(uint64_t raw_version);
