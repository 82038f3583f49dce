/* The options of every command that writes a count profile. */
#pragma once

#include "cli/correlate.h"
#include "jobs/merge/write.h"

struct count_arguments {
    const char *llvm_version;
    struct trace_limits trace_limits;
    struct merge_output output;
    struct correlate_arguments correlate; /* for merge_correlate_options */
};

#define COUNT_ARGUMENT_DEFAULTS \
    {.trace_limits = TRACE_LIMIT_DEFAULTS, .correlate = CORRELATE_DEFAULTS}

extern const struct option count_options[];

/* After parsing: completes `arguments->output`, and `options`, which refer to the other two. */
MUST_CHECK struct error *count_arguments_apply(struct count_arguments *arguments,
                                               const struct debug_options *debug,
                                               struct merge_options *options);

/* The release that --llvm-version, if not NULL, or the environment names; else NULL. */
MUST_CHECK struct error *chosen_release(const char *option, const struct release **release);
