#pragma once

#include "base/error.h"
#include "base/span.h"

struct named_index {
    struct span name;
    size_t index;
    uint64_t key; /* scratch */
};

/*
 * Sorts by span_compare(), leaving equal names in no particular order. Mangled names share long
 * prefixes, which this reads once rather than in every comparison.
 */
MUST_CHECK struct error *name_sort(struct named_index *items, size_t count, unsigned threads);
