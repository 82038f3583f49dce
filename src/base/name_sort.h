#pragma once

#include "base/error.h"
#include "base/span.h"

/* The name is typically a member of what is being sorted. */
struct sort_item {
    const struct span *name;
    uint64_t key; /* scratch */
};

/*
 * Sorts by span_compare(), leaving equal names in no particular order. Mangled names share long
 * prefixes, which this reads once rather than in every comparison. With qsort() in its
 * place, merging ten indexed profiles of 84,000 C++ functions takes a quarter longer.
 */
MUST_CHECK struct error *name_sort(struct sort_item *items, size_t count, unsigned threads);
