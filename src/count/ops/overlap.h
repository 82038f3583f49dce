/*
 * How alike two count profiles are. Each count is taken as its share of its profile's total, and
 * the overlap is the sum, over the counts that both profiles have, of the smaller share: 1 for
 * profiles in proportion, 0 for disjoint ones. Each kind of value profile is scored in the same
 * way.
 */
#pragma once

#include "count/model/profile.h"

/* Counts or shares. */
struct overlap_sums {
    double edges;
    double values[VALUE_KIND_COUNT];
};

struct overlap_score {
    struct overlap_sums base, test; /* the totals */
    struct overlap_sums shared;
};

/* The functions of the test profile that have no counterpart, and their share of its counts. */
struct overlap_remainder {
    size_t function_count;
    struct overlap_sums share;
};

struct function_overlap {
    const struct function *function; /* in the test profile */
    struct overlap_score score;      /* against the two functions' own totals */
};

struct overlap_options {
    bool context_sensitive; /* which of an IR profile's two sets of records to compare */
    /* A function is also scored alone if a count reaches the cutoff, or its name has this in it. */
    uint64_t value_cutoff;
    struct span name_part;
};

struct overlap {
    struct profile base, test;
    struct overlap_score score;
    size_t function_count;
    struct overlap_remainder mismatched; /* the base has the name, but with another structure */
    struct overlap_remainder test_only;
    VECTOR(struct function_overlap) functions; /* in the order of the test profile */
};

/* Fills a zeroed `overlap`. Where a file repeats a function, the records are added up first. */
MUST_CHECK struct error *overlap_compute(struct overlap *overlap, const char *base_path,
                                         const char *test_path,
                                         const struct overlap_options *options);

void overlap_destroy(struct overlap *overlap);
