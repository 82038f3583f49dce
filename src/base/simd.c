/*
 * Written with the compiler's generic vectors. On aarch64 they become NEON; on x86-64 each function
 * is built once for each instruction set, and the loader picks one.
 */
#include "base/simd.h"

#include "format/bytes.h"

#include <string.h>

#ifdef __x86_64__
#define DISPATCHED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define DISPATCHED
#endif

enum {
    LANES = 8
};

typedef uint64_t lanes __attribute__((vector_size(LANES * 8), aligned(1), may_alias));

static inline uint64_t or_lanes(const lanes *vector)
{
    uint64_t result = 0;
    for (size_t i = 0; i < LANES; i++)
        result |= (*vector)[i];
    return result;
}

DISPATCHED static uint64_t or_vectors(const lanes *vectors, size_t count)
{
    lanes result = {0};
    for (size_t i = 0; i < count; i++)
        result |= vectors[i];
    return or_lanes(&result);
}

uint64_t simd_or_words(const void *words, size_t count)
{
    uint64_t result = or_vectors(words, count / LANES);
    for (size_t i = count - count % LANES; i < count; i++)
        result |= load_u64((const char *)words + i * 8);
    return result;
}

DISPATCHED static void add_vectors(lanes *sums, const lanes *vectors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += vectors[i];
}

void simd_add_words(uint64_t *sums, const void *words, size_t count)
{
    add_vectors((lanes *)sums, words, count / LANES);
    for (size_t i = count - count % LANES; i < count; i++)
        sums[i] += load_u64((const char *)words + i * 8);
}

/* The compiler vectorises the two byte loops by itself. */
DISPATCHED static void count_zero_bytes(uint64_t *restrict sums, const uint8_t *restrict bytes,
                                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += bytes[i] == 0;
}

void simd_count_zero_bytes(uint64_t *sums, const void *bytes, size_t count)
{
    count_zero_bytes(sums, bytes, count);
}

void simd_or_bytes(uint8_t *restrict sums, const void *restrict bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] |= ((const uint8_t *)bytes)[i];
}

/* A group is LANES records, and so a whole number of vectors: `period`. */
DISPATCHED static uint64_t compare_groups(const lanes *a, const lanes *b, size_t groups,
                                          const lanes *mask, size_t period)
{
    lanes difference = {0};
    for (size_t group = 0; group < groups; group++, a += period, b += period)
        for (size_t i = 0; i < period; i++)
            difference |= (a[i] ^ b[i]) & mask[i];
    return or_lanes(&difference);
}

bool simd_records_equal(const void *a, const void *b, size_t count, const void *mask,
                        size_t record_size)
{
    _Alignas(sizeof(lanes)) char group_mask[LANES * SIMD_RECORD_LIMIT];
    for (size_t i = 0; i < LANES; i++)
        memcpy(group_mask + i * record_size, mask, record_size);
    uint64_t difference =
        compare_groups(a, b, count / LANES, (const lanes *)group_mask, record_size / 8);
    const size_t done = (count - count % LANES) * record_size;
    for (size_t i = done; i < count * record_size; i += 8)
        difference |= (load_u64((const char *)a + i) ^ load_u64((const char *)b + i)) &
                      load_u64(group_mask + (i - done));
    return difference == 0;
}
