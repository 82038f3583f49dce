/*
 * How much of a profile a build really used. The evidence is the compilers' own: with the option
 * below, LLVM names each function to which it has just applied counts.
 */
#pragma once

#include "count/ops/ranking.h"
#include "jobs/build/build.h"

#define USAGE_LLVM_OPTION "-pgo-view-raw-counts=text"
#define USAGE_MESSAGE_PATTERN "Dump Function * Hash: *"

/* Of one pass of instrumentation. It borrows from the profile. */
struct profile_usage {
    double total, used;                     /* counts */
    size_t function_count;                  /* that ran */
    VECTOR(struct weighed_function) unused; /* that ran; the hottest first */
};

/* `usage` is zeroed. */
MUST_CHECK struct error *profile_usage_measure(struct profile_usage *usage,
                                               const struct profile *profile,
                                               bool context_sensitive,
                                               const struct path_list *messages);

void profile_usage_destroy(struct profile_usage *usage);
