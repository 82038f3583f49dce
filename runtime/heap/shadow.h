/*
 * Shadow memory: where instrumented code counts its loads and stores.
 *
 * Every 64 bytes of the address space have 8 bytes of shadow. Those are one 64-bit counter or, in
 * histogram mode, eight counters that stop at 255. No two blocks share 64 bytes, and a block's
 * shadow is cleared when it is allocated, so the sum over its shadow is its own count.
 */
#pragma once

#include "heap/base.h"

#include <string.h>

enum {
    GRANULE = 64,
    FEW_GRANULES_SIZE = 4 * GRANULE, /* done without a loop, whose length would be mispredicted */
    ACCESS_SIZE = 8, /* a call that touches a range counts one access per this many bytes */
};

extern uintptr_t pmh_shadow_base; /* 0 until mapped */
extern bool pmh_histogram_mode;

/* Ends the program with a message if the address space has no room. */
void pmh_shadow_map(void);
/* Clears the shadow of whole pages and gives its memory back. */
void pmh_shadow_discard(const void *start, size_t size);
void pmh_shadow_count_in_histogram(const volatile void *start, size_t size);
uint64_t pmh_shadow_sum_histogram(const void *block, size_t size);

HOT_INLINE uint8_t *shadow_byte(const volatile void *address)
{
    return (uint8_t *)(pmh_shadow_base + ((uintptr_t)address >> 3));
}

HOT_INLINE uint64_t *shadow_counter(const volatile void *address)
{
    return (uint64_t *)(pmh_shadow_base + (((uintptr_t)address / GRANULE) << 3));
}

HOT_INLINE size_t accesses_in(size_t size)
{
    return (size + ACCESS_SIZE - 1) / ACCESS_SIZE;
}

HOT_INLINE void shadow_count_range(const volatile void *start, size_t size)
{
    if (unlikely(pmh_histogram_mode))
        pmh_shadow_count_in_histogram(start, size);
    else if (size > 0) /* only a block's sum is reported, so one counter can take it all */
        *shadow_counter(start) += accesses_in(size);
}

HOT_INLINE void shadow_clear(const void *block, size_t size)
{
    if (!INSTRUMENTED)
        return;
    uint64_t *counters = shadow_counter(block);
    if (likely(size <= FEW_GRANULES_SIZE)) {
        const size_t last = (size - (size > 0)) / GRANULE;
        counters[0] = counters[last / 2] = counters[(last + 1) / 2] = counters[last] = 0;
    } else { /* not memset, which counts accesses */
        explicit_bzero(counters, round_up(size, GRANULE) >> 3);
    }
}

HOT_INLINE uint64_t shadow_sum(const void *block, size_t size)
{
    if (!INSTRUMENTED)
        return 0;
    if (unlikely(pmh_histogram_mode))
        return pmh_shadow_sum_histogram(block, size);
    const uint64_t *counters = shadow_counter(block);
    if (likely(size - 1 < FEW_GRANULES_SIZE)) {
        const size_t last = (size - 1) / GRANULE;
        return counters[0] + counters[last] * (last > 0) + counters[last / 2] * (last > 1) +
               counters[(last + 1) / 2] * (last > 2);
    }
    uint64_t sum = 0;
    for (size_t offset = 0; offset < size; offset += GRANULE)
        sum += *counters++;
    return sum;
}
