#include "cli/merge_counts.h"

#include "count/ops/output.h"

#define ARGS struct count_arguments
const struct option count_options[] = {
    {"sparse", NULL, OPTION_FLAG(ARGS, output.sparse, "Leave out the functions that never ran")},
    {"llvm-version", NULL,
     OPTION_STRING(ARGS, llvm_version, "N",
                   "Write for LLVM N, not for the release that the inputs came from. The variable "
                   "PROFMILL_LLVM_VERSION does the same")},
    {"keep-vtable-symbols", NULL,
     OPTION_FLAG(ARGS, output.keep_vtable_names, "Keep the names of profiled vtables")},
    {"temporal-profile-trace-reservoir-size", NULL,
     OPTION_NUMBER(ARGS, trace_limits.reservoir_size, "N",
                   "Keep at most N temporal traces (default 100)")},
    {"temporal-profile-max-trace-length", NULL,
     OPTION_NUMBER(ARGS, trace_limits.length, "N",
                   "Keep the first N functions of each trace (default 10000)")},
    {0},
};

struct error *chosen_release(const char *option, const struct release **release)
{
    const char *const origin = option ? "--llvm-version" : "PROFMILL_LLVM_VERSION";
    const char *const text = option ? option : getenv(origin);
    *release = NULL;
    if (!option && (!text || !*text))
        return NULL;
    struct span version = span_trim(span_of(text)), major;
    span_cut(&version, '.', &major);
    uint64_t llvm;
    if (!span_to_u64(major, 10, &llvm))
        return error_new(ERROR_USAGE, "%s takes a release such as 19, not '%s'", origin, text);
    return error_context(profile_output_release(llvm, release), "%s", origin);
}

struct error *count_arguments_apply(struct count_arguments *arguments,
                                    const struct debug_options *debug,
                                    struct merge_options *options)
{
    options->trace_limits = arguments->trace_limits;
    arguments->output.threads = options->reading.threads;
    if (arguments->output.text && arguments->llvm_version)
        return error_new(ERROR_USAGE, "--llvm-version does not apply to --text");
    TRY(chosen_release(arguments->llvm_version, &arguments->output.release));
    return correlate_arguments_apply(&arguments->correlate, debug, options);
}
