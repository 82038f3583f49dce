/* Merges sample profiles, which cannot share a file with counts or heap data. */
#pragma once

#include "jobs/merge/edit.h"
#include "sample/ops/layout.h"
#include "sample/ops/merger.h"

enum sample_layout {
    SAMPLE_LAYOUT_NEST,
    SAMPLE_LAYOUT_FLAT,
    SAMPLE_LAYOUT_AS_IT_IS,
};

struct sample_merge_options {
    enum sample_layout layout;
    bool copy_into_base; /* see sample_nest() */
    struct sample_cold_options cold;
    bool has_cold_count;     /* otherwise `cold.count` is taken from the summary, at the cutoff */
    uint64_t cold_cutoff;    /* in millionths */
    const char *symbol_list; /* a file of names to add to the symbol list, or NULL */
    bool drop_symbols;       /* of the inputs */
    bool flow_sensitive;
    struct sample_write_options output;
};

#define SAMPLE_MERGE_DEFAULTS \
    {.layout = SAMPLE_LAYOUT_AS_IT_IS, .cold.depth = 1, .cold_cutoff = SUMMARY_COLD_CUTOFF}

/* Leaves the normalized sum of the inputs in the new `merger`. */
MUST_CHECK struct error *merge_sample_inputs(struct sample_merger *merger, struct inputs *inputs,
                                             const struct reading_options *reading,
                                             const struct remapping *remapping);

/* Adds the inputs up, edits the sum, and writes it to `path`. */
MUST_CHECK struct error *merge_samples(struct inputs *inputs, const struct reading_options *reading,
                                       const struct name_edits *names,
                                       const struct sample_merge_options *options,
                                       const char *path);
