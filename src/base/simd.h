/* The loops that touch every byte of a raw profile, in vector instructions. Any alignment will do.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * For a function written with the compiler's generic vectors. On aarch64 they become NEON; on
 * x86-64 the function is built once for each instruction set, and the loader picks one.
 */
#ifdef __x86_64__
#define SIMD_DISPATCHED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define SIMD_DISPATCHED
#endif

enum {
    SIMD_BLOCK_WORDS = 8
};

/* An array of 64-bit words, of which only the blocks that are not all zero are stored. */
struct sparse_words {
    uint64_t *words;
    size_t *places; /* of each stored block, counted in blocks */
    size_t count;   /* of stored blocks */
    uint64_t bits;  /* the OR of all words, which is an upper bound for each */
};

/* Appends the blocks of `words` that are not all zero. There must be room for all of them. */
void simd_gather_blocks(struct sparse_words *sparse, const void *words, size_t block_count,
                        size_t first_place);

/* `sums` is a whole number of blocks. Wraps round on overflow. */
void simd_add_blocks(uint64_t *sums, const struct sparse_words *sparse);

void simd_or_bytes(uint8_t *sums, const void *bytes, size_t count);

enum {
    SIMD_RECORD_LIMIT = 128
};

/*
 * Compares two arrays of records where `mask`, which is as long as one record, has bits set.
 * `record_size` is a multiple of 8, up to SIMD_RECORD_LIMIT.
 */
bool simd_records_equal(const void *a, const void *b, size_t count, const void *mask,
                        size_t record_size);
