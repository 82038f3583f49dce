/* The options of `merge` for heap profiles. */
#pragma once

#include "cli/options.h"
#include "jobs/merge/edit.h"
#include "jobs/merge/write.h"

struct heap_arguments {
    struct string_list binaries;
    uint64_t version;
    bool full_schema;
    bool random_hotness;
    uint64_t seed;
};

struct option_group heap_option_group(struct heap_arguments *arguments);

/* Checks the parsed heap_option_group(), and fills in the heap's part of the other three. */
MUST_CHECK struct error *heap_arguments_apply(const struct option_group *group,
                                              struct heap_load_options *load,
                                              struct merge_edits *edits,
                                              struct merge_output *output);

/* Warns of each option that no input needed. */
void heap_arguments_warn_unused(const struct option_group *group, const struct heap_origin *origin);
