/*
 * The indexed profile, which compilers and llvm-cov read. It is little-endian throughout.
 *
 *     header | summary | context-sensitive summary | hash table chains | hash table buckets |
 *     heap section | binary ids | vtable names | temporal traces
 *
 * The table maps the MD5 of a name to the name and its records, one for each structural hash.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

#define INDEXED_VERSION_FIRST 1
#define INDEXED_VERSION_LAST 14
#define INDEXED_VERSION_FIRST_WRITTEN 7
#define INDEXED_VERSION_LAST_WRITTEN 13

/* Each feature's value is the version that brought it. */
enum indexed_feature {
    INDEXED_COUNTER_COUNTS = 2, /* before, a name has one record, whose counters fill its data */
    INDEXED_VALUES = 3,
    INDEXED_SUMMARY = 4,
    INDEXED_HEAP = 8,
    INDEXED_BINARY_IDS = 9,
    INDEXED_TRACES = 10,
    INDEXED_BITMAPS = 11,
    INDEXED_VTABLES = 12,
    INDEXED_BITMAPS_PACKED = 12, /* MC/DC test vectors are numbered differently from here on */
    INDEXED_SHORT_HASHES = 13,   /* front-end hashes lose their top four bits */
    INDEXED_UNIFORMITY = 14,
};

static inline bool indexed_has(unsigned version, enum indexed_feature feature)
{
    return version >= (unsigned)feature;
}

/* The sections whose offsets end the header, in that order. */
enum indexed_section {
    INDEXED_SECTION_TABLE,
    INDEXED_SECTION_HEAP,
    INDEXED_SECTION_BINARY_IDS,
    INDEXED_SECTION_TRACES,
    INDEXED_SECTION_VTABLE_NAMES,
    INDEXED_SECTION_COUNT,
};

static inline unsigned indexed_section_count(unsigned version)
{
    return 1U + indexed_has(version, INDEXED_HEAP) + indexed_has(version, INDEXED_BINARY_IDS) +
           indexed_has(version, INDEXED_TRACES) + indexed_has(version, INDEXED_VTABLES);
}

/* The fields that open a summary, in file order. */
enum indexed_summary_field {
    INDEXED_SUMMARY_FUNCTIONS,
    INDEXED_SUMMARY_BLOCKS,
    INDEXED_SUMMARY_MAX_FUNCTION_COUNT,
    INDEXED_SUMMARY_MAX_COUNT,
    INDEXED_SUMMARY_MAX_INTERNAL_COUNT,
    INDEXED_SUMMARY_TOTAL,
    INDEXED_SUMMARY_FIELD_COUNT,
};

/*
 * Clang hashes a function for front-end PGO in the way that the profile's version dictates. Two
 * versions of one generation agree on every hash.
 */
static inline unsigned indexed_hash_generation(unsigned version)
{
    return 1U + (version >= 5) + (version >= 6) + (version >= 7) +
           indexed_has(version, INDEXED_SHORT_HASHES);
}
