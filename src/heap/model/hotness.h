/*
 * Clang's verdict on a context. It is cold if its blocks, on average, live long and are hardly
 * touched. The arithmetic is in `float` because clang's is, which matters at the thresholds.
 */
#pragma once

#include "heap/model/profile.h"

/* The defaults of -memprof-ave-lifetime-cold-threshold and its sibling for the density. */
#define HEAP_COLD_LIFETIME_SECONDS 200
#define HEAP_COLD_ACCESS_DENSITY 0.05F

/* In milliseconds. */
static inline float heap_average_lifetime(const struct heap_block *block)
{
    return (float)block->total_lifetime / (float)block->alloc_count;
}

/* In accesses per byte and second. */
static inline float heap_average_access_density(const struct heap_block *block)
{
    return (float)block->total_lifetime_access_density / (float)block->alloc_count / 100;
}

static inline bool heap_block_is_cold(const struct heap_block *block)
{
    return heap_average_access_density(block) < HEAP_COLD_ACCESS_DENSITY &&
           heap_average_lifetime(block) >= HEAP_COLD_LIFETIME_SECONDS * 1000;
}

/* In stored order. Nothing is hot unless clang is told to look for it, so those stay 0. */
struct heap_summary {
    uint64_t contexts, cold_contexts, hot_contexts;
    uint64_t max_cold_size, max_warm_size, max_hot_size;
};

/* Of the contexts that have one stack, it counts the first that a record lists, as LLVM does. */
MUST_CHECK struct error *heap_summarize(const struct heap_profile *profile,
                                        struct heap_summary *summary);

/* For testing the compiler: tosses a coin for each context, and makes it cold or not cold. */
void heap_randomize_hotness(struct heap_profile *profile, unsigned seed);
