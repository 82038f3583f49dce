#include "base/simd.h"

#include "format/bytes.h"

#include <string.h>

enum {
    LANES = SIMD_BLOCK_WORDS
};

typedef uint64_t lanes __attribute__((vector_size(LANES * 8), aligned(1), may_alias));

static inline uint64_t or_lanes(const lanes *vector)
{
    uint64_t result = 0;
    for (size_t i = 0; i < LANES; i++)
        result |= (*vector)[i];
    return result;
}

/* Each block is stored, and only then kept or not, so that there is no branch to mispredict. */
SIMD_DISPATCHED static size_t gather_blocks(lanes *restrict blocks, size_t *restrict places,
                                            const lanes *restrict from, size_t count,
                                            size_t first_place, uint64_t *bits)
{
    size_t kept = 0;
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        const lanes block = from[i];
        const uint64_t any = or_lanes(&block);
        blocks[kept] = block;
        places[kept] = first_place + i;
        kept += any != 0;
        all |= any;
    }
    *bits |= all;
    return kept;
}

void simd_gather_blocks(struct sparse_words *sparse, const void *words, size_t block_count,
                        size_t first_place)
{
    sparse->count +=
        gather_blocks((lanes *)sparse->words + sparse->count, sparse->places + sparse->count, words,
                      block_count, first_place, &sparse->bits);
}

SIMD_DISPATCHED static void add_blocks(lanes *restrict sums, const lanes *restrict blocks,
                                       const size_t *restrict places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[places[i]] += blocks[i];
}

void simd_add_blocks(uint64_t *sums, const struct sparse_words *sparse)
{
    add_blocks((lanes *)sums, (const lanes *)sparse->words, sparse->places, sparse->count);
}

void simd_or_bytes(uint8_t *restrict sums, const void *restrict bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] |= ((const uint8_t *)bytes)[i];
}

/* A group is LANES records, and so a whole number of vectors: `period`. */
SIMD_DISPATCHED static uint64_t compare_groups(const lanes *a, const lanes *b, size_t groups,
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
