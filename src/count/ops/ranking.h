/* The functions of a profile by their weight, which is the sum of their counters. */
#pragma once

#include "count/model/profile.h"

struct weighed_function {
    const struct function *function;
    uint64_t weight;
};

struct ranking {
    VECTOR(struct weighed_function) functions; /* heaviest first; equals in the profile's order */
    double total;                              /* for shares: it cannot overflow */
};

/* Ranks the functions of one pass of instrumentation. Those with a pseudo count weigh nothing. */
MUST_CHECK struct error *ranking_build(struct ranking *ranking, const struct profile *profile,
                                       bool context_sensitive);

void ranking_destroy(struct ranking *ranking);
