/* What raw, indexed and text count profiles have in common: variants, value kinds, merge rules. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The upper half of a version word says how the program was instrumented. */
#define VARIANT_MASK UINT64_C(0xffffffff00000000)
#define VARIANT_LOOP_ENTRIES (UINT64_C(1) << 55)
#define VARIANT_IR (UINT64_C(1) << 56) /* without it, the front end placed the counters */
#define VARIANT_CONTEXT_SENSITIVE (UINT64_C(1) << 57)
#define VARIANT_ENTRY_FIRST (UINT64_C(1) << 58)
#define VARIANT_CORRELATED (UINT64_C(1) << 59) /* the records are not in the file */
#define VARIANT_BYTE_COVERAGE (UINT64_C(1) << 60)
#define VARIANT_ENTRY_ONLY (UINT64_C(1) << 61)
#define VARIANT_HEAP (UINT64_C(1) << 62)
#define VARIANT_TEMPORAL (UINT64_C(1) << 63) /* a timestamp precedes each function's counters */
#define VARIANT_KNOWN (~(VARIANT_LOOP_ENTRIES - 1))

/* In an IR profile, this bit of a function's hash marks the context-sensitive record. */
#define HASH_CONTEXT_SENSITIVE (UINT64_C(1) << 60)

enum value_kind {
    VALUE_CALL_TARGET,
    VALUE_MEMOP_SIZE,
    VALUE_VTABLE,
    VALUE_KIND_COUNT,
};

enum {
    /* Binary formats store the number of values at a site in one byte. */
    VALUES_PER_SITE_LIMIT = 255,
    /* Raw records store the number of sites of a kind in two. */
    SITES_PER_KIND_LIMIT = 65535,
};

/* In place of a function's first counter, these two say "hot" and "warm" without any counts. */
#define PSEUDO_COUNT_HOT UINT64_MAX
#define PSEUDO_COUNT_WARM (UINT64_MAX - 1)

/* Sums stop here, below the pseudo counts. */
#define COUNT_LIMIT (UINT64_MAX - 2)

/* No run counts this far: a raw counter above it was overwritten. */
#define RAW_COUNT_PLAUSIBLE (UINT64_C(1) << 56)

/* `sum` + `count` * `weight`. Past `limit` it stays there, and sets `*saturated`. */
static inline uint64_t count_add(uint64_t sum, uint64_t count, uint64_t weight, uint64_t limit,
                                 bool *saturated)
{
    if (__builtin_mul_overflow(count, weight, &count) || __builtin_add_overflow(sum, count, &sum) ||
        sum > limit) {
        *saturated = true;
        return limit;
    }
    return sum;
}

/* A coverage byte starts as 0xff and is cleared when its block runs. */
static inline bool coverage_byte_is_set(uint8_t byte)
{
    return byte == 0;
}
