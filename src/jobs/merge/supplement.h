/*
 * Corrects an instrumented profile whose training missed code that is busy in production. A
 * function that is cold by its counters, but not by the samples, has its counters scaled up; or, if
 * they say too little to be worth scaling, it is just marked hot or warm.
 */
#pragma once

#include "count/model/profile.h"
#include "sample/codec/codec.h"

struct sample_supplement_options {
    uint64_t min_counters; /* smaller functions are inlined early anyway, and left alone */
    double zero_share;     /* with more of its counters at zero, a function is only marked */
    uint64_t cold_count;   /* 0 to take it from the summary of the counters */
};

/* `profile` is the result of a merge. */
MUST_CHECK struct error *sample_supplement(struct profile *profile,
                                           const struct sample_file *samples,
                                           const struct sample_supplement_options *options,
                                           const struct warnings *warnings);
