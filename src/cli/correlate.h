/* The options for lightweight profiles, in the commands that merge and in `show`. */
#pragma once

#include "cli/debug_options.h"
#include "cli/show.h"
#include "jobs/merge/merge.h"

enum correlate_choice {
    CORRELATE_DEBUG_INFO,
    CORRELATE_BINARY,
    CORRELATE_UNSET,
};

struct correlate_arguments {
    struct string_list debug_info, binary_files;
    enum correlate_choice choice;
    uint64_t max_warnings;
    struct string_list binaries; /* both lists in one, once they are applied */
};

#define CORRELATE_DEFAULTS \
    {.choice = CORRELATE_UNSET, .max_warnings = CORRELATE_DEFAULT_MAX_WARNINGS}

extern const struct option merge_correlate_options[];
extern const struct option show_correlate_options[];

void correlate_arguments_destroy(struct correlate_arguments *arguments);

/* Sets the correlation and the search of `options`, which refer to the other two afterwards. */
MUST_CHECK struct error *correlate_arguments_apply(struct correlate_arguments *arguments,
                                                   const struct debug_options *debug,
                                                   struct merge_options *options);

/* Once the inputs are read: warns of each option that none of them needed. */
void correlate_arguments_warn_unused(const struct correlate_arguments *arguments,
                                     const struct debug_options *debug,
                                     const struct merge_job *job);

/* `show --debug-info`, of the binary at `job->path`. */
MUST_CHECK struct error *show_debug_info(struct show_job *job, bool list_names,
                                         const struct correlate_arguments *arguments);
