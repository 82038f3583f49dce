#include "count/report/top.h"

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/correlate.h"
#include "cli/merge_inputs.h"
#include "jobs/check/check.h"
#include "jobs/merge/sample_totals.h"

#include <unistd.h>

#define ARGS struct top_options
static const struct option top_option_table[] = {
    {"topn", "n", OPTION_NUMBER(ARGS, limit, "N", "List N functions (default 20; 0 for all)")},
    {"showcs", NULL,
     OPTION_FLAG(ARGS, context_sensitive, "Rank by the context-sensitive counts instead")},
    {"sample", NULL,
     OPTION_FLAG(ARGS, of_samples, "The inputs are sample profiles; needed only for a pipe")},
    {"json", NULL, OPTION_FLAG(ARGS, json, "Print JSON")},
    {0},
};

struct top_arguments {
    struct input_arguments inputs;
    struct correlate_arguments correlate;
    struct debug_options debug;
};

static void top_arguments_destroy(struct top_arguments *arguments)
{
    input_arguments_destroy(&arguments->inputs);
    correlate_arguments_destroy(&arguments->correlate);
    debug_options_destroy(&arguments->debug);
}

/* The first file that has contents decides. A pipe could not be read a second time. */
static bool holds_samples(const struct inputs *inputs)
{
    vector_for_each(input, &inputs->files) {
        struct stat status;
        if (stat(input->path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
            continue;
        AUTO(file) file = {0};
        error_free(file_load(&file, input->path));
        return file.contents.size && is_sample_profile(file.contents);
    }
    return false;
}

/* Even one raw file needs a merge: it may hold a function several times. */
static struct error *add_counts(struct top_arguments *arguments, struct inputs *inputs,
                                struct merge_result *result)
{
    struct merge_options options = MERGE_DEFAULTS(&console_warnings);
    options.reading = input_arguments_reading(&arguments->inputs);
    TRY(correlate_arguments_apply(&arguments->correlate, &arguments->debug, &options));
    AUTO(merge_job) job = {0};
    TRY(merge_begin(&job, &options));
    TRY(merge_add_inputs(&job, inputs));
    bool has_profile = false;
    vector_for_each(input, &inputs->files)
        has_profile |= !input->empty;
    if (!has_profile)
        return error_new(ERROR_TRUNCATED, "nothing to rank: every input is empty");
    correlate_arguments_warn_unused(&arguments->correlate, &arguments->debug, &job);
    return merge_finish(&job, result);
}

static bool has_first_pass(const struct profile *profile)
{
    vector_for_each(function, &profile->functions)
        if (!function_is_context_sensitive(profile, function))
            return true;
    return false;
}

static struct error *top(int argc, char **argv)
{
    struct top_options options = {.limit = 20, .terminal = terminal_of(STDOUT_FILENO)};
    AUTO(top_arguments) arguments = {.correlate = CORRELATE_DEFAULTS};
    struct option_group groups[] = {
        {"Options", top_option_table, &options, 0},
        {"Lightweight profiles", merge_correlate_options, &arguments.correlate, 0},
        debug_option_group(&arguments.debug),
    };
    const struct command_line line = {
        "top [OPTIONS] FILES_OR_FOLDERS...",
        "Lists the hottest functions of a profile, by the sum of their counters or their\n"
        "samples, and the main targets of their calls. Several inputs are added up.",
        groups, ARRAY_SIZE(groups), false};
    TRY(command_line_parse(&line, argc, argv, &arguments.inputs.operands));
    AUTO(merge_result) result = {0};
    AUTO(inputs) inputs = {0};
    TRY(input_arguments_list(&arguments.inputs, &inputs));
    options.of_samples = options.of_samples || holds_samples(&inputs);
    if (options.of_samples) {
        for (size_t i = 1; i < ARRAY_SIZE(groups); i++)
            TRY(option_group_refuse(&groups[i], "does not apply to a sample profile"));
        const struct reading_options reading = input_arguments_reading(&arguments.inputs);
        TRY(sample_totals_read(&inputs, &reading, &result.counts));
    } else {
        TRY(add_counts(&arguments, &inputs, &result));
    }
    const struct profile *const profile = &result.counts;
    if (profile->variant & VARIANT_HEAP && profile->functions.count == 0)
        return error_note(error_new(ERROR_USAGE, "this is a heap profile, without counts"),
                          "'profmill heap report' ranks its allocation sites");
    if (options.context_sensitive && !(profile->variant & VARIANT_CONTEXT_SENSITIVE))
        return error_new(ERROR_USAGE, "--showcs needs a profile from -fcs-profile-generate");
    options.context_sensitive |= !has_first_pass(profile);
    AUTO(buffer) out = {0};
    TRY(report_top(profile, &options, &out));
    return file_replace_with_buffer("-", &out);
}

int top_command(int argc, char **argv)
{
    return console_finish(top(argc, argv));
}
