/* The options for lightweight profiles, in `merge` and in `show`. */
#pragma once

#include "cli/debug_options.h"
#include "cli/show.h"
#include "count/ops/correlate.h"

enum correlate_choice {
    CORRELATE_DEBUG_INFO,
    CORRELATE_BINARY,
    CORRELATE_UNSET,
};

struct correlate_arguments {
    struct string_list debug_info, binary_files;
    enum correlate_choice choice;
    uint64_t max_warnings;
};

#define CORRELATE_DEFAULTS \
    {.choice = CORRELATE_UNSET, .max_warnings = CORRELATE_DEFAULT_MAX_WARNINGS}

extern const struct option merge_correlate_options[];
extern const struct option show_correlate_options[];

void correlate_arguments_destroy(struct correlate_arguments *arguments);

/* Fills the zeroed `correlator`, which refers to `debug` afterwards. */
MUST_CHECK struct error *correlate_arguments_open(const struct correlate_arguments *arguments,
                                                  const struct debug_options *debug,
                                                  struct correlator *correlator);

/* Once the inputs are read: warns of each option that none needed. `debug` is NULL if in use. */
void correlate_arguments_warn_idle(const struct correlate_arguments *arguments,
                                   const struct debug_options *debug,
                                   const struct correlator *correlator);

/* `show --debug-info`, of the binary at `job->path`. */
MUST_CHECK struct error *show_debug_info(struct show_job *job, bool list_names,
                                         const struct correlate_arguments *arguments);
