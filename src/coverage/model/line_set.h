/* A set of source lines, as ranges that ascend and neither overlap nor touch. Lines count from 1.
 */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct line_range {
    uint32_t first, last;
};

struct line_set VECTOR_OF(struct line_range);

/* `first` is not below the start of the set's last range. Returns false when memory runs out. */
bool line_set_append(struct line_set *set, uint32_t first, uint32_t last);

/* Makes a set of ranges that were pushed in any order. */
void line_set_normalize(struct line_set *set);

bool line_set_contains(const struct line_set *set, uint32_t line);

/* The number of lines. */
uint64_t line_set_size(const struct line_set *set);

static inline void line_set_destroy(struct line_set *set)
{
    vector_destroy(set);
}
