/* Changes to the shape of a normalized sample profile. Each leaves it normalized. */
#pragma once

#include "sample/model/profile.h"

/* Gives each function one body: contexts are added up, and inlined callees become calls. */
MUST_CHECK struct error *sample_flatten(struct sample_profile *profile,
                                        const struct warnings *warnings);

/*
 * Makes each context an inlined callee of its caller's context, or a function of its own if the
 * caller has no samples. With `copy_into_base` it becomes both. Does nothing without contexts.
 */
MUST_CHECK struct error *sample_nest(struct sample_profile *profile, bool copy_into_base,
                                     const struct warnings *warnings);

struct sample_cold_options {
    bool merge;     /* add up cold contexts that end in the same `depth` frames */
    bool trim;      /* drop those that are cold, or still cold after that */
    uint64_t depth; /* at least 1 */
    uint64_t count; /* a context with a lower total is cold */
};

MUST_CHECK struct error *sample_reduce_cold(struct sample_profile *profile,
                                            const struct sample_cold_options *options,
                                            const struct warnings *warnings);
