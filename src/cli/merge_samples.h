/* The options of `merge --sample`, and those that correct counts with samples. */
#pragma once

#include "cli/options.h"
#include "jobs/merge/samples.h"

extern const struct option sample_options[];     /* for a struct sample_merge_options */
extern const struct option supplement_options[]; /* for a struct merge_edits */

#define MERGE_EDIT_DEFAULTS {.supplement = {.min_counters = 10, .zero_share = 0.7}}

/* Checks the parsed group of sample_options, and completes its values. */
MUST_CHECK struct error *sample_arguments_apply(const struct option_group *group,
                                                enum sample_encoding encoding);
