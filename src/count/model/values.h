/*
 * Value profiles: for one site in a function, which values occurred there and how often. A value
 * is a size, or the name MD5 of a called function or of a vtable. Targets outside the instrumented
 * code all have the value 0, so a value can occur more than once at a site.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "format/counts.h"

struct value_count {
    uint64_t value;
    uint64_t count;
};

struct value_site {
    struct value_count *items; /* in an arena */
    uint32_t count;
    uint32_t capacity;
};

/* The order for adding: by value, and equal values by falling count. */
void value_site_sort_by_value(const struct value_site *site);

/* The order for output: by falling count, and equal counts by value. */
void value_site_sort_by_count(const struct value_site *site);

/*
 * Adds `weight` times `addend`, sorted by value, to `sum`, which starts empty and is in an order of
 * this function's own. Equal values pair up by rank, which keeps distinct unknown targets apart and
 * makes the sum independent of the order of adding.
 */
MUST_CHECK struct error *value_site_add(struct value_site *sum, const struct value_site *addend,
                                        uint64_t weight, struct arena *arena, bool *saturated);

/* Makes one of the entries for each value, but not for unknown targets, and sorts by value. */
void value_site_combine_equals(struct value_site *site, enum value_kind kind);

/* Saturates. */
uint64_t value_site_total(const struct value_site *site);
