/* The part of `merge` that deals with heap profiles, which share their output with counts. */
#pragma once

#include "cli/merge.h"
#include "heap/ops/load.h"
#include "jobs/merge/heap_output.h"

struct heap_arguments {
    struct string_list binaries;
    uint64_t version;
    bool full_schema;
    bool random_hotness;
    uint64_t seed;
};

struct option_group heap_option_group(struct heap_arguments *arguments);

/* Zeroed, it is ready to begin. */
struct heap_merge {
    const struct option_group *options;
    struct heap_loader loader;
    struct heap_profile profile;
    struct heap_output output;
};

/* `options` is the parsed heap_option_group(). */
MUST_CHECK struct error *heap_merge_begin(struct heap_merge *merge,
                                          const struct option_group *options,
                                          struct debug_search search);

/* Makes `output` include the heap data, if any input had some. */
MUST_CHECK struct error *heap_merge_finish(struct heap_merge *merge, const struct merge_job *job,
                                           const struct profile *counts,
                                           struct profile_output *output);

void heap_merge_destroy(struct heap_merge *merge);
