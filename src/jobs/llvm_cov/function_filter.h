/* The functions that `llvm-cov show` lists: those that pass any test of names and any of coverage.
 */
#pragma once

#include "coverage/model/coverage.h"
#include "jobs/llvm_cov/patterns.h"

struct coverage_threshold {
    bool of_regions; /* otherwise of lines */
    bool is_upper;   /* the coverage must be below it; otherwise above */
    double percent;
};

/* Zeroed, it passes everything. */
struct function_filter {
    bool has_names;
    VECTOR(const char *) parts; /* of mangled names */
    VECTOR(const char *) globs;
    struct pattern_list patterns;
    VECTOR(struct coverage_threshold) thresholds;
    struct arena arena;
};

/* Adds the lines "allowlist_fun:GLOB" of a file in the format of sanitizers' special case lists. */
MUST_CHECK struct error *function_filter_add_allowlist(struct function_filter *filter,
                                                       const char *path);

static inline bool function_filter_is_set(const struct function_filter *filter)
{
    return filter->has_names || filter->thresholds.count;
}

/* Marks the instantiations that do not pass. */
MUST_CHECK struct error *function_filter_apply(const struct function_filter *filter,
                                               struct coverage *coverage);

void function_filter_destroy(struct function_filter *filter);
