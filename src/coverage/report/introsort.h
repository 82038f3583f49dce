/*
 * Sorts as the std::sort() of libstdc++ does. It is not stable, and the order that it leaves equal
 * items in is part of the lcov output of llvm-cov 14 and 19.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct keyed_index {
    uint64_t key;
    size_t index;
};

void introsort(struct keyed_index *items, size_t count);
