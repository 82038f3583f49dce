#include "cli/merge_counts.h"

#include "base/file.h"
#include "cli/console.h"
#include "cli/merge_salvage.h"
#include "count/ops/edit.h"
#include "jobs/merge/merge_file.h"

#define ARGS struct count_arguments
const struct option count_options[] = {
    {"sparse", NULL, OPTION_FLAG(ARGS, sparse, "Leave out the functions that never ran")},
    {"llvm-version", NULL,
     OPTION_STRING(ARGS, llvm_version, "N",
                   "Write for LLVM N, not for the release that the inputs came from. The variable "
                   "PROFMILL_LLVM_VERSION does the same")},
    {"keep-vtable-symbols", NULL,
     OPTION_FLAG(ARGS, keep_vtable_symbols, "Keep the names of profiled vtables")},
    {"temporal-profile-trace-reservoir-size", NULL,
     OPTION_NUMBER(ARGS, merger.trace_limits.reservoir_size, "N",
                   "Keep at most N temporal traces (default 100)")},
    {"temporal-profile-max-trace-length", NULL,
     OPTION_NUMBER(ARGS, merger.trace_limits.length, "N",
                   "Keep the first N functions of each trace (default 10000)")},
    {0},
};

const struct option salvage_options[] = {
    {"salvage", NULL,
     OPTION_FLAG(ARGS, salvage,
                 "Take the intact parts of truncated count profiles, and say which")},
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

static struct error *choose_output(const struct merge_job *job,
                                   const struct count_arguments *arguments,
                                   struct profile_output *output)
{
    if (job->format == MERGE_FORMAT_GCC)
        return error_new(ERROR_USAGE, "--gcc is a format of sample profiles");
    output->text = job->format == MERGE_FORMAT_TEXT;
    output->indexed.threads = input_arguments_threads(&job->arguments);
    if (output->text && arguments->llvm_version)
        return error_new(ERROR_USAGE, "--llvm-version does not apply to --text");
    TRY(merge_job_check_output(job, !output->text));
    return chosen_release(arguments->llvm_version, &output->release);
}

struct totals {
    struct merger *counts;
    struct heap_merge *heap;
    struct salvage_queue *cut;
};

static struct error *add_input(void *context, const struct input *input, struct span contents)
{
    const struct totals *const totals = context;
    struct error *const error =
        merge_file(totals->counts, &totals->heap->loader, input->file, input->weight, input->path);
    return salvage_queue_offer(totals->cut, input, contents, error);
}

static struct error *add_up(struct merge_job *job, const struct count_arguments *arguments,
                            struct profile *profile, struct heap_merge *heap)
{
    struct merger_options options = arguments->merger;
    options.threads = input_arguments_threads(&job->arguments);
    AUTO(correlator) correlator = {0};
    TRY(correlate_arguments_open(&arguments->correlate, &job->debug, &correlator));
    options.correlator = &correlator;
    AUTO_MERGER merger = NULL;
    TRY(merger_create(&options, &merger));
    AUTO(salvage_queue) cut = {.enabled = arguments->salvage};
    struct totals totals = {merger, heap, &cut};
    TRY(read_and_report(&job->arguments, &job->inputs, add_input, &totals));
    TRY(salvage_queue_finish(&cut, merger, &job->inputs, job->arguments.failure_mode));
    const bool heap_needs_binaries = heap->loader.binaries.modules.count > 0;
    correlate_arguments_warn_idle(&arguments->correlate, heap_needs_binaries ? NULL : &job->debug,
                                  &correlator);
    return merger_finish(merger, profile, &console_warnings);
}

void count_arguments_trim(const struct count_arguments *arguments, struct profile *profile)
{
    if (arguments->sparse)
        profile_drop_idle(profile);
    if (!arguments->keep_vtable_symbols)
        symbols_destroy(&profile->vtables);
}

static struct error *edit(const struct merge_job *job, const struct count_arguments *arguments,
                          struct profile *profile)
{
    if (job->remapping.new_names.count)
        TRY(profile_remap(profile, &job->remapping, &console_warnings));
    if (name_filter_is_set(&job->filter)) {
        const size_t before = profile->functions.count;
        profile_filter(profile, &job->filter);
        console_note("%zu of %zu functions dropped by filter", before - profile->functions.count,
                     before);
    }
    count_arguments_trim(arguments, profile);
    return NULL;
}

struct error *merge_counts(struct merge_job *job, const struct count_arguments *arguments,
                           const struct option_group *heap_options)
{
    struct profile_output output = {0};
    TRY(choose_output(job, arguments, &output));
    AUTO(profile) profile = {0};
    AUTO(heap_merge) heap = {0};
    TRY(heap_merge_begin(&heap, heap_options, debug_options_search(&job->debug)));
    TRY(add_up(job, arguments, &profile, &heap));
    TRY(supplement_counts(&profile, &arguments->supplement));
    TRY(edit(job, arguments, &profile));
    TRY(heap_merge_finish(&heap, job, &profile, &output));
    AUTO(buffer) bytes = {0};
    TRY(profile_encode(&profile, &output, &console_warnings, &bytes));
    return file_replace_with_buffer(job->output, &bytes);
}
