/* `profmill show`: the options that all kinds of profile share, and the choice among the kinds. */
#include "cli/show.h"

#include "base/file.h"
#include "base/folder.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/correlate.h"
#include "cli/show_counts.h"
#include "cli/show_heap.h"
#include "cli/show_samples.h"
#include "output/terminal.h"

enum show_kind {
    SHOW_COUNTS,
    SHOW_SAMPLES,
    SHOW_HEAP,
};

struct show_arguments {
    struct show_job job;
    struct string_list operands;
    const char *output;
    enum show_kind kind;
    bool json;
    struct show_count_arguments counts;
    struct show_sample_arguments samples;
    struct show_heap_arguments heap;
    struct correlate_arguments correlate;
};

#define ARGS struct show_arguments
static const struct option general_options[] = {
    {"output", "o", OPTION_STRING(ARGS, output, "FILE", "Write to FILE, not standard output")},
    {"instr", NULL,
     OPTION_SELECT(ARGS, kind, SHOW_COUNTS, "The input is an instrumentation profile (default)")},
    {"sample", NULL, OPTION_SELECT(ARGS, kind, SHOW_SAMPLES, "The input is a sample profile")},
    {"memory", NULL, OPTION_SELECT(ARGS, kind, SHOW_HEAP, "The input is a heap (MemProf) profile")},
    {"show-format", NULL,
     OPTION_CHOICE(ARGS, job.format, "text|json|yaml",
                   "The format, if the kind of profile has it")},
    {"json", NULL, OPTION_FLAG(ARGS, json, "The same as --show-format=json")},
    {0},
};

static const struct option function_options[] = {
    {"all-functions", NULL, OPTION_FLAG(ARGS, job.all_functions, "Show every function")},
    {"function", NULL,
     OPTION_STRING(ARGS, job.function, "TEXT", "Show the functions whose names contain TEXT"),
     OPTION_EMPTY_IS_NONE},
    {"topn", NULL, OPTION_NUMBER(ARGS, job.top, "N", "List the N functions with the top counts")},
    {"hot-func-list", NULL,
     OPTION_FLAG(ARGS, job.hot_functions, "List the functions that a compiler takes for hot")},
    {"detailed-summary", NULL,
     OPTION_FLAG(ARGS, job.detailed_summary, "Show how the counts are spread over the blocks")},
    {0},
};

static void show_arguments_destroy(struct show_arguments *arguments)
{
    vector_destroy(&arguments->operands);
    vector_destroy(&arguments->counts.cutoffs);
    vector_destroy(&arguments->heap.binaries);
    correlate_arguments_destroy(&arguments->correlate);
    debug_options_destroy(&arguments->job.debug);
    buffer_destroy(&arguments->job.out);
}

static struct error *take_profile_path(struct show_arguments *arguments)
{
    const struct string_list *const binaries = &arguments->correlate.debug_info;
    if (binaries->count == 1 && console_has_llvm_style() && TAKE(arguments->operands.count))
        warning(&console_warnings, "a profile does not go with --debug-info, and is ignored");
    if (binaries->count && binaries->count + arguments->operands.count > 1)
        return error_note(
            error_new(ERROR_USAGE, "show --debug-info takes one binary and no profile"),
            "'profmill merge --debug-info' joins profiles with their binary");
    if (binaries->count + arguments->operands.count != 1)
        return error_note(error_new(ERROR_USAGE, "show takes one profile, but was given %zu",
                                    arguments->operands.count),
                          "'profmill merge' makes one of several");
    arguments->job.path = binaries->count ? binaries->items[0] : arguments->operands.items[0];
    return check_spares_input(arguments->output, arguments->job.path);
}

enum {
    GROUP_GENERAL,
    GROUP_FUNCTIONS,
    GROUP_COUNTS,
    GROUP_DEBUG_INFO,
    GROUP_SAMPLES,
    GROUP_HEAP,
    GROUP_DEBUG_FILES,
};

static struct error *show_binary(struct show_arguments *arguments,
                                 const struct option_group *groups)
{
    TRY(option_group_refuse(&groups[GROUP_COUNTS], "does not apply to --debug-info"));
    if (arguments->samples.sections_only || arguments->samples.flow_sensitive)
        TRY(console_refuse_or_ignore(
            error_new(ERROR_USAGE, "--%s does not apply to --debug-info",
                      arguments->samples.sections_only ? "show-sec-info-only" : "profile-isfs")));
    if (arguments->kind != SHOW_COUNTS)
        TRY(console_refuse_or_ignore(
            error_new(ERROR_USAGE, "--sample does not apply to --debug-info")));
    return show_debug_info(&arguments->job,
                           option_was_given(&groups[GROUP_SAMPLES], "show-prof-sym-list"),
                           &arguments->correlate);
}

static struct error *show_memory(struct show_arguments *arguments,
                                 const struct option_group *groups)
{
    for (size_t group = GROUP_FUNCTIONS; group < GROUP_HEAP; group++)
        TRY(option_group_refuse(&groups[group], "does not apply to --memory"));
    return show_heap(&arguments->job, &arguments->heap, arguments->output);
}

static struct error *show_kind(struct show_arguments *arguments, const struct option_group *groups)
{
    TRY(option_group_refuse(&groups[GROUP_HEAP], "needs --memory"));
    if (arguments->correlate.debug_info.count)
        return show_binary(arguments, groups);
    TRY(option_group_refuse(&groups[GROUP_DEBUG_INFO], "needs --debug-info"));
    TRY(option_group_refuse(&groups[GROUP_DEBUG_FILES], "needs a binary"));
    if (arguments->job.all_functions && arguments->job.function)
        warning(&console_warnings, "--function has no effect: --all-functions shows them all");
    if (arguments->kind == SHOW_SAMPLES) {
        TRY(option_group_refuse(&groups[GROUP_COUNTS], "does not apply to --sample"));
        return show_samples(&arguments->job, &arguments->samples);
    }
    TRY(option_group_refuse(&groups[GROUP_SAMPLES], "needs --sample"));
    return show_counts(&arguments->job, &arguments->counts);
}

static struct error *show(int argc, char **argv)
{
    AUTO(show_arguments) arguments = {.output = "-", .correlate = CORRELATE_DEFAULTS};
    struct show_job *const job = &arguments.job;
    struct option_group groups[] = {
        [GROUP_GENERAL] = {"General", general_options, &arguments, 0},
        [GROUP_FUNCTIONS] = {"Functions", function_options, &arguments, 0},
        [GROUP_COUNTS] = {"Instrumentation profiles", show_count_options, &arguments.counts, 0},
        [GROUP_DEBUG_INFO] = {"Lightweight profiles", show_correlate_options, &arguments.correlate,
                              0},
        [GROUP_SAMPLES] = {"Sample profiles", show_sample_options, &arguments.samples, 0},
        [GROUP_HEAP] = {"Heap profiles", show_heap_options, &arguments.heap, 0},
        [GROUP_DEBUG_FILES] = debug_option_group(&job->debug),
    };
    const struct command_line line = {
        "show [OPTIONS] PROFILE",
        "Prints a summary of a profile, and the functions that you choose. For example:\n\n"
        "  profmill show --topn=10 app.profdata\n"
        "  profmill show --function=parse --counts default.profraw",
        groups, ARRAY_SIZE(groups), false};
    TRY(command_line_parse(&line, argc, argv, &arguments.operands));
    if (arguments.json)
        job->format = SHOW_FORMAT_JSON;

    TRY(take_profile_path(&arguments));
    if (arguments.kind == SHOW_HEAP)
        return show_memory(&arguments, groups);
    TRY(show_kind(&arguments, groups));
    return terminal_write_plain(arguments.output, &job->out);
}

int show_command(int argc, char **argv)
{
    return console_finish(show(argc, argv));
}
