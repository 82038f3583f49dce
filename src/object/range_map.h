/* Finds the innermost of a set of address ranges, which may nest, that holds an address. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

struct mapped_range {
    uint64_t start, end;
    uint32_t value;
    uint32_t outer; /* one more than the index of the last range still open at `start`, or 0 */
};

/* A zeroed map is empty. Add the ranges, seal it, and then search it. */
struct range_map {
    VECTOR(struct mapped_range) ranges;
};

/* Of ranges with equal bounds, that with the highest value counts as the innermost. */
MUST_CHECK struct error *range_map_add(struct range_map *map, uint64_t start, uint64_t end,
                                       uint32_t value);

void range_map_seal(struct range_map *map);

bool range_map_find(const struct range_map *map, uint64_t address, uint32_t *value);

void range_map_destroy(struct range_map *map);
