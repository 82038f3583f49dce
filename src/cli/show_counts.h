/* `show` for instrumentation profiles. */
#pragma once

#include "cli/show.h"
#include "count/report/show.h"

struct show_count_arguments {
    struct show_options options;
    struct string_list cutoffs;
};

extern const struct option show_count_options[];

MUST_CHECK struct error *show_counts(struct show_job *job,
                                     const struct show_count_arguments *arguments);
