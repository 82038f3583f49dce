/* Finds the innermost of a set of address ranges, which may nest, that holds an address. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

struct address_range {
    uint64_t start, end;
    uint32_t value;
    uint32_t outer; /* one more than the index of the last range still open at `start`, or 0 */
};

/* A zeroed map is empty. Add the ranges, seal it, and then search it. */
struct address_map {
    VECTOR(struct address_range) ranges;
};

/* Of ranges with equal bounds, that with the highest value counts as the innermost. */
MUST_CHECK struct error *address_map_add(struct address_map *map, uint64_t start, uint64_t end,
                                         uint32_t value);

void address_map_seal(struct address_map *map);

bool address_map_find(const struct address_map *map, uint64_t address, uint32_t *value);

void address_map_destroy(struct address_map *map);
