/* The loops that touch every byte of a raw profile, in vector instructions. Any alignment will do.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The OR of `count` 64-bit words, which is an upper bound for each. */
uint64_t simd_or_words(const void *words, size_t count);

/* Wraps round on overflow. */
void simd_add_words(uint64_t *sums, const void *words, size_t count);

/* Adds 1 to each sum whose byte is zero. */
void simd_count_zero_bytes(uint64_t *sums, const void *bytes, size_t count);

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
