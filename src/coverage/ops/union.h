/*
 * Makes one function of several builds of the same source. Their regions, branches and decisions
 * are matched by extent, and by the uses of macros that lead to them.
 */
#pragma once

#include "base/error.h"
#include "coverage/model/coverage.h"

enum union_counts {
    UNION_ADDS,      /* the members ran apart from each other */
    UNION_TAKES_MAX, /* the members were given the same counters */
};

/* Fills `whole`, which gets the name of the first member, with memory from `arena`. */
MUST_CHECK struct error *instantiation_union(const struct instantiation *const *members,
                                             size_t count, enum union_counts how,
                                             struct arena *arena, struct instantiation *whole);
