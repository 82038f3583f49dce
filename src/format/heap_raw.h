/*
 * The raw heap profile, as a heap runtime writes it. Freestanding: the runtime and the tool share
 * it.
 *
 * A file is one or more dumps back to back. All numbers are little-endian, each section starts on
 * a multiple of 8, and offsets count from the start of the dump.
 *
 *   header      struct heap_raw_header
 *   extension   only from profmill's runtime: see heap_extension.h
 *   segments    u64 count, then the executable segments of the program and its libraries
 *   blocks      u64 count, then per context: u64 stack id, the packed fields, the histogram
 *   stacks      u64 count, then per context: u64 stack id, u64 depth, the addresses
 *
 * A context is a call stack that allocates; its info block sums up all it allocated. Addresses run
 * from the innermost frame outwards and already point into the call instruction.
 */
#pragma once

#include "format/heap_extension.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HEAP_RAW_MAGIC UINT64_C(0xff6d70726f667281) /* "\x81rforpm\xff" in a file */

enum {
    HEAP_RAW_FIRST_VERSION = 1,
    HEAP_RAW_LAST_VERSION = 5,
    /* What our runtime writes: LLVM 19 and 22 both read it, and its histograms are not rounded. */
    HEAP_RAW_RUNTIME_VERSION = 4,
    HEAP_BUILD_ID_MAX = 32,
    HEAP_HISTOGRAM_GRANULE = 8, /* bytes of a block per histogram entry */
};

struct heap_raw_header {
    uint64_t magic;
    uint64_t version;
    uint64_t total_size; /* of this dump */
    uint64_t segments_offset;
    uint64_t blocks_offset;
    uint64_t stacks_offset;
};

/* A segment where the layout has_build_ids. An address minus load_bias is the address in the ELF.
 */
struct heap_raw_segment {
    uint64_t start, end;
    uint64_t load_bias;
    uint64_t build_id_size;
    uint8_t build_id[HEAP_BUILD_ID_MAX];
};

/* A segment in the older layouts: a line of /proc/self/maps. */
struct heap_raw_mapping {
    uint64_t start, end;
    uint64_t file_offset;
    uint8_t unused[HEAP_BUILD_ID_MAX];
};

/*
 * The fields of an info block, in stored order:
 * X(member, LLVM's name, stored bytes, first version, last version, how two blocks combine).
 *
 * A field's position, counted from 1, is its tag in the schema of an indexed profile. Times are in
 * milliseconds. An access density is 100 * accesses / bytes, and a lifetime access density is that
 * per second. The `latest` fields describe the block that was freed last.
 */
#define HEAP_BLOCK_FIELDS(X)                                                   \
    X(alloc_count, AllocCount, 4, 1, 5, sum)                                   \
    X(total_access_count, TotalAccessCount, 8, 1, 5, sum)                      \
    X(min_access_count, MinAccessCount, 8, 1, 5, min)                          \
    X(max_access_count, MaxAccessCount, 8, 1, 5, max)                          \
    X(total_size, TotalSize, 8, 1, 5, sum)                                     \
    X(min_size, MinSize, 4, 1, 5, min)                                         \
    X(max_size, MaxSize, 4, 1, 5, max)                                         \
    X(alloc_timestamp, AllocTimestamp, 4, 1, 5, latest)                        \
    X(dealloc_timestamp, DeallocTimestamp, 4, 1, 5, latest)                    \
    X(total_lifetime, TotalLifetime, 8, 1, 5, sum)                             \
    X(min_lifetime, MinLifetime, 4, 1, 5, min)                                 \
    X(max_lifetime, MaxLifetime, 4, 1, 5, max)                                 \
    X(alloc_cpu_id, AllocCpuId, 4, 1, 5, latest)                               \
    X(dealloc_cpu_id, DeallocCpuId, 4, 1, 5, latest)                           \
    X(num_migrated_cpu, NumMigratedCpu, 4, 1, 5, sum)                          \
    X(num_lifetime_overlaps, NumLifetimeOverlaps, 4, 1, 5, sum)                \
    X(num_same_alloc_cpu, NumSameAllocCpu, 4, 1, 5, sum)                       \
    X(num_same_dealloc_cpu, NumSameDeallocCpu, 4, 1, 5, sum)                   \
    X(data_type_id, DataTypeId, 8, 1, 5, max)                                  \
    X(total_access_density, TotalAccessDensity, 8, 2, 5, sum)                  \
    X(min_access_density, MinAccessDensity, 4, 2, 5, min)                      \
    X(max_access_density, MaxAccessDensity, 4, 2, 5, max)                      \
    X(total_lifetime_access_density, TotalLifetimeAccessDensity, 8, 2, 5, sum) \
    X(min_lifetime_access_density, MinLifetimeAccessDensity, 4, 2, 5, min)     \
    X(max_lifetime_access_density, MaxLifetimeAccessDensity, 4, 2, 5, max)     \
    X(access_histogram_size, AccessHistogramSize, 4, 4, 5, max)                \
    X(access_histogram, AccessHistogram, 8, 4, 5, max) /* a stale pointer in LLVM's files */

/* An info block in memory. Every field is 64 bits wide here; writers clamp with heap_field_clamp.
 */
struct heap_block {
#define X(member, name, width, first, last, rule) uint64_t member;
    HEAP_BLOCK_FIELDS(X)
#undef X
};

enum {
    HEAP_FIELD_COUNT = sizeof(struct heap_block) / sizeof(uint64_t)
};

struct heap_field {
    const char *name;
    uint8_t offset; /* in struct heap_block */
    uint8_t width;
    uint8_t first_version, last_version;
};

/* Requires index < HEAP_FIELD_COUNT. */
static inline const struct heap_field *heap_field_at(size_t index)
{
    static const struct heap_field fields[HEAP_FIELD_COUNT] = {
#define X(member, name, width, first, last, rule) \
    {#name, offsetof(struct heap_block, member), width, first, last},
        HEAP_BLOCK_FIELDS(X)
#undef X
    };
    return &fields[index];
}

static inline uint64_t heap_field_get(const struct heap_block *block,
                                      const struct heap_field *field)
{
    return *(const uint64_t *)((const char *)block + field->offset);
}

static inline void heap_field_set(struct heap_block *block, const struct heap_field *field,
                                  uint64_t value)
{
    *(uint64_t *)((char *)block + field->offset) = value;
}

/* The nearest value that the stored field can hold. */
static inline uint64_t heap_field_clamp(const struct heap_field *field, uint64_t value)
{
    return field->width == sizeof(uint32_t) && value > UINT32_MAX ? UINT32_MAX : value;
}

/* What a version means for the bytes of a dump. */
struct heap_raw_layout {
    bool has_build_ids; /* segments are heap_raw_segment, not heap_raw_mapping */
    uint8_t segment_size;
    uint8_t histogram_entry_size; /* 0: no histograms; 8: plain; 2: see heap_histogram_decode */
    uint8_t block_size;           /* of the packed fields */
    uint32_t fields;              /* bit i: heap_field_at(i) is stored */
};

/* Returns false for a version that we do not know. */
static inline bool heap_raw_layout_of(uint64_t version, struct heap_raw_layout *layout)
{
    static const struct heap_raw_layout versions[HEAP_RAW_LAST_VERSION + 1] = {
        [1] = {false, sizeof(struct heap_raw_mapping), 0, 0, 0}, /* LLVM 14 */
        [2] = {false, sizeof(struct heap_raw_mapping), 0, 0, 0}, /* LLVM 16 */
        [3] = {true, sizeof(struct heap_raw_segment), 0, 0, 0},
        [4] = {true, sizeof(struct heap_raw_segment), 8, 0, 0}, /* LLVM 19 */
        [5] = {true, sizeof(struct heap_raw_segment), 2, 0, 0}, /* LLVM 22 and 23 */
    };
    if (version < HEAP_RAW_FIRST_VERSION || version > HEAP_RAW_LAST_VERSION)
        return false;
    *layout = versions[version];
    for (size_t i = 0; i < HEAP_FIELD_COUNT; i++) {
        const struct heap_field *field = heap_field_at(i);
        if (version >= field->first_version && version <= field->last_version) {
            layout->fields |= UINT32_C(1) << i;
            layout->block_size = (uint8_t)(layout->block_size + field->width);
        }
    }
    return true;
}

/* A two-byte histogram entry is a 4-bit shift above a 12-bit mantissa. */
static inline uint64_t heap_histogram_decode(uint16_t entry)
{
    return (uint64_t)(entry & 0xfff) << (entry >> 12);
}

static inline uint64_t heap_rule_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t heap_rule_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t heap_rule_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t heap_rule_latest(uint64_t a, uint64_t b)
{
    (void)a;
    return b;
}

static inline void heap_block_apply_rules(struct heap_block *into, const struct heap_block *later)
{
#define X(member, name, width, first, last, rule) \
    into->member = heap_rule_##rule(into->member, later->member);
    HEAP_BLOCK_FIELDS(X)
#undef X
}

/* The fields that compare a block with the one freed before it. */
static inline void heap_block_count_likeness(struct heap_block *into,
                                             const struct heap_block *later)
{
    into->num_lifetime_overlaps += later->alloc_timestamp < into->dealloc_timestamp;
    into->num_same_alloc_cpu += later->alloc_cpu_id == into->alloc_cpu_id;
    into->num_same_dealloc_cpu += later->dealloc_cpu_id == into->dealloc_cpu_id;
}

/*
 * Adds blocks that the same run freed after those of `into`. Neither side may be empty.
 * Histograms are the caller's: they add entry by entry, and the longer one sets the size.
 */
static inline void heap_block_append(struct heap_block *into, const struct heap_block *later)
{
    heap_block_count_likeness(into, later);
    heap_block_apply_rules(into, later);
}

/* A total order on the `latest` fields. */
static inline bool heap_block_ends_before(const struct heap_block *a, const struct heap_block *b)
{
    if (a->dealloc_timestamp != b->dealloc_timestamp)
        return a->dealloc_timestamp < b->dealloc_timestamp;
    if (a->alloc_timestamp != b->alloc_timestamp)
        return a->alloc_timestamp < b->alloc_timestamp;
    if (a->dealloc_cpu_id != b->dealloc_cpu_id)
        return a->dealloc_cpu_id < b->dealloc_cpu_id;
    return a->alloc_cpu_id < b->alloc_cpu_id;
}

/* Like heap_block_append, but either side may be empty, and either may have ended first. */
static inline void heap_block_join(struct heap_block *into, const struct heap_block *other)
{
    if (other->alloc_count == 0)
        return;
    if (into->alloc_count == 0) {
        *into = *other;
    } else if (heap_block_ends_before(other, into)) {
        const struct heap_block later = *into;
        *into = *other;
        heap_block_append(into, &later);
    } else {
        heap_block_append(into, other);
    }
}

/* Like heap_block_append for unrelated runs: any order of merging gives the same result. */
static inline void heap_block_merge(struct heap_block *into, const struct heap_block *other)
{
    struct heap_block later = *other;
    if (heap_block_ends_before(other, into)) {
        later = *into;
        *into = *other;
    }
    heap_block_apply_rules(into, &later);
}
