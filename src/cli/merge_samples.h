/* `merge --sample`, and the use of samples to correct an instrumentation profile. */
#pragma once

#include "cli/merge.h"
#include "jobs/merge/supplement.h"
#include "sample/ops/layout.h"

enum sample_layout {
    SAMPLE_LAYOUT_NEST,
    SAMPLE_LAYOUT_FLAT,
    SAMPLE_LAYOUT_AS_IT_IS,
};

struct sample_arguments {
    enum sample_layout layout;
    bool copy_into_base;
    struct sample_cold_options cold;
    uint64_t cold_cutoff;
    const char *symbol_list;
    bool drop_symbols;
    bool flow_sensitive;
    struct sample_write_options output;
};

#define SAMPLE_ARGUMENT_DEFAULTS \
    {.layout = SAMPLE_LAYOUT_AS_IT_IS, .cold.depth = 1, .cold_cutoff = SUMMARY_COLD_CUTOFF}

extern const struct option sample_options[];

/* `group` is that of sample_options, after parsing. */
MUST_CHECK struct error *merge_samples(struct merge_job *job, const struct option_group *group);

struct supplement_arguments {
    const char *path; /* or NULL */
    struct sample_supplement_options options;
};

#define SUPPLEMENT_ARGUMENT_DEFAULTS {.options = {.min_counters = 10, .zero_share = 0.7}}

extern const struct option supplement_options[];

/* Does nothing without a path. */
MUST_CHECK struct error *supplement_counts(struct profile *profile,
                                           const struct supplement_arguments *arguments);
