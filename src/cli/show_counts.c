#include "cli/show_counts.h"

#include "cli/console.h"
#include "common/file_kind.h"
#include "common/summary.h"
#include "count/codec/profile_read.h"
#include "count/report/show_json.h"

#define ARGS struct show_count_arguments
const struct option show_count_options[] = {
    {"counts", NULL, OPTION_FLAG(ARGS, options.counts, "Show the counters of each function shown")},
    {"ic-targets", NULL,
     OPTION_FLAG(ARGS, options.values[VALUE_CALL_TARGET], "Show its indirect-call targets")},
    {"memop-sizes", NULL,
     OPTION_FLAG(ARGS, options.values[VALUE_MEMOP_SIZE],
                 "Show the sizes of its memory operations")},
    {"show-vtables", NULL, OPTION_FLAG(ARGS, options.values[VALUE_VTABLE], "Show its vtables")},
    {"text", NULL, OPTION_FLAG(ARGS, options.text, "Show it in the text profile format")},
    {"showcs", NULL,
     OPTION_FLAG(ARGS, options.context_sensitive, "Show the context-sensitive counts instead")},
    {"covered", NULL, OPTION_FLAG(ARGS, options.covered, "Only list the functions that ran")},
    {"value-cutoff", NULL,
     OPTION_NUMBER(ARGS, options.value_cutoff, "N",
                   "Leave out the functions whose counts are all below N")},
    {"list-below-cutoff", NULL,
     OPTION_FLAG(ARGS, options.list_below_cutoff, "List those functions instead")},
    {"detailed-summary-cutoffs", NULL,
     OPTION_LIST(ARGS, cutoffs, "N,...", "The shares for --detailed-summary, in millionths")},
    {"binary-ids", NULL,
     OPTION_FLAG(ARGS, options.binary_ids, "Show the build ids of the profiled binaries")},
    {"profile-version", NULL, OPTION_FLAG(ARGS, options.version, "Show the format's version")},
    {"temporal-profile-traces", NULL,
     OPTION_FLAG(ARGS, options.traces, "Show the order in which functions first ran")},
    {0},
};

struct cutoff_vector VECTOR_OF(uint32_t);

static int compare_cutoffs(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static struct error *parse_cutoffs(const struct string_list *lists, struct cutoff_vector *cutoffs)
{
    vector_for_each(list, lists) {
        for (struct span rest = span_of(*list), word; rest.size;) {
            span_cut(&rest, ',', &word);
            uint64_t cutoff;
            if (!span_to_u64(span_trim(word), 0, &cutoff) || cutoff > SUMMARY_SCALE)
                return error_new(ERROR_USAGE,
                                 "--detailed-summary-cutoffs takes numbers up to %d, not '%.*s'",
                                 SUMMARY_SCALE, SPAN_ARGS(word));
            TRY_ALLOC(vector_push(cutoffs, (uint32_t)cutoff));
        }
    }
    vector_sort(cutoffs, compare_cutoffs);
    return NULL;
}

struct error *show_counts(struct show_job *job, const struct show_count_arguments *arguments)
{
    if (job->format == SHOW_FORMAT_YAML)
        return error_new(ERROR_USAGE,
                         "instrumentation profiles have only --show-format=text and json");
    AUTO_FREE struct cutoff_vector cutoffs = {0};
    TRY(parse_cutoffs(&arguments->cutoffs, &cutoffs));
    struct show_options options = arguments->options;
    options.all_functions = job->all_functions;
    options.function = job->function;
    options.detailed_summary = job->detailed_summary;
    options.hot_functions = job->hot_functions;
    options.top = job->top;
    options.cutoffs = cutoffs.items;
    options.cutoff_count = cutoffs.count;

    AUTO(file) file = {0};
    AUTO(profile) profile = {0};
    TRY(profile_load(&file, job->path, (struct raw_reading){.wrapped = &console_warnings},
                     &profile));
    if (profile.has_gpu_uniformity)
        warning(&console_warnings, "%s: GPU uniform counters are not shown", job->path);
    if (job->format == SHOW_FORMAT_JSON)
        return show_profile_json(&profile, file_format_version(file.contents), &options, &job->out);

    /* As in LLVM, only an indexed profile gets the heading without any ids below it. */
    const bool is_indexed = file_kind_of(file.contents) == FILE_INDEXED;
    options.binary_ids &= profile.binary_ids.count || is_indexed;
    /* And the version of a raw profile comes with its flags. */
    const uint64_t version =
        is_indexed ? file_format_version(file.contents) : file_version_word(file.contents);
    return show_profile(&profile, version, &options, &console_warnings, &job->out);
}
