/* Arithmetic on powers of two, for both runtimes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline size_t round_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

static inline size_t hash_below(size_t power_of_two, uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / power_of_two + 1);
}
