/* Joins the objects and the profiles of an llvm-cov command into a coverage. */
#pragma once

#include "coverage/ops/load.h"
#include "jobs/llvm_cov/patterns.h"
#include "object/debug_search.h"

struct llvm_cov_inputs {
    const struct coverage_input *objects;
    size_t object_count;
    const char *const *profiles; /* files and folders of any kind that `merge` takes; may be none */
    size_t profile_count;
    const char *compilation_dir;        /* or NULL */
    const struct pattern_list *ignored; /* paths whose functions no report needs, or NULL */

    /* For binaries that the profile lists and that are not among the objects. */
    struct debug_search search;
    bool tolerates_servers; /* the user did not ask for debuginfod, so its failure is a warning */
    bool requires_all_binaries;
};

/* Fills and finishes `coverage`, whose rules and threads are set. */
MUST_CHECK struct error *llvm_cov_load(struct coverage *coverage,
                                       const struct llvm_cov_inputs *inputs,
                                       const struct warnings *warnings);
