/* `merge` for instrumentation profiles. */
#pragma once

#include "cli/correlate.h"
#include "cli/merge_heap.h"
#include "cli/merge_samples.h"
#include "count/ops/merger.h"
#include "count/ops/output.h"

struct count_arguments {
    bool sparse;
    bool salvage;
    bool keep_vtable_symbols;
    const char *llvm_version;
    struct merger_options merger;
    struct correlate_arguments correlate;
    struct heap_arguments heap;
    struct supplement_arguments supplement;
};

extern const struct option count_options[];
extern const struct option salvage_options[];

MUST_CHECK struct error *merge_counts(struct merge_job *job,
                                      const struct count_arguments *arguments,
                                      const struct option_group *heap_options);

/* Drops what the options do not keep. */
void count_arguments_trim(const struct count_arguments *arguments, struct profile *profile);

/* The release that --llvm-version, if not NULL, or the environment names; else NULL. */
MUST_CHECK struct error *chosen_release(const char *option, const struct release **release);
