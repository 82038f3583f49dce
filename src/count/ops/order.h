/* A function order for the linker, from a profile's temporal traces. */
#pragma once

#include "count/model/profile.h"

struct function_order {
    VECTOR(struct span) names; /* borrowed from the profile */
    size_t nameless_count;     /* functions in the traces that the profile has no record of */
    uint64_t test_area;        /* page_fault_area() of the test traces */
};

/* The last `test_count` traces, which are at most all, only judge the order. */
MUST_CHECK struct error *function_order_compute(struct function_order *order,
                                                const struct profile *profile, size_t test_count);

void function_order_destroy(struct function_order *order);
