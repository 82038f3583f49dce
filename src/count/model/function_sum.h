/* Adds one record of a function to another, by the rules in profile_sum.h. */
#pragma once

#include "count/model/profile.h"

struct addition {
    uint64_t weight;
    struct arena *arena; /* of the sum */
    bool saturated;
    const char *mismatch; /* set to what differed in shape, if anything did: "counters" */
};

/* `sum` may have a name and hash but no counters yet. Sorts the value sites of `addend`. */
MUST_CHECK struct error *function_add(struct function *sum, const struct function *addend,
                                      struct addition *addition);
