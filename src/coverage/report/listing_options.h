/* What `llvm-cov show` puts beside the source, in text and in HTML. */
#pragma once

#include <stdbool.h>

enum branch_display {
    BRANCHES_HIDDEN,
    BRANCHES_AS_COUNTS,
    BRANCHES_AS_PERCENT,
};

struct listing_options {
    bool line_counts, regions, expansions, instantiations, mcdc;
    bool binary_counters; /* 1 for any positive count */
    enum branch_display branches;
    bool has_function_filter; /* only instantiations that are not filtered out are shown */

    /* The columns of tables, beside functions and lines. */
    bool region_summary, branch_summary, mcdc_summary, instantiation_summary;

    bool directory_coverage;  /* an index for each folder */
    const char *title;        /* or NULL */
    const char *created_time; /* "Created: 2026-01-31 12:00", or NULL */
};
