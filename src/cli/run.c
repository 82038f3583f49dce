/* `profmill run`: from a command to one profile of all its processes. */
#include "jobs/run/run.h"
#include "base/file.h"
#include "base/folder.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/merge_counts.h"

#include <stdio.h>

struct run {
    const char *output;
    bool fail_on_loss;
    struct string_list command;
    struct count_arguments counts;
    struct debug_options debug;

    struct merge_job merge;
    struct run_job job;
};

static const struct option run_options[] = {
    {"output", "o", OPTION_STRING(struct run, output, "FILE", "Write the profile to FILE")},
    {"fail-on-loss", NULL,
     OPTION_FLAG(struct run, fail_on_loss, "Exit with status 1 if counts are known to be lost")},
    {0},
};

static void run_destroy(struct run *run)
{
    run_job_destroy(&run->job);
    merge_job_destroy(&run->merge);
    correlate_arguments_destroy(&run->counts.correlate);
    debug_options_destroy(&run->debug);
    vector_destroy(&run->command);
}

static struct error *parse(struct run *run, int argc, char **argv)
{
    struct option_group groups[] = {
        {"Output", run_options, run, 0},
        {"The profile", count_options, &run->counts, 0},
        {"Lightweight profiles", merge_correlate_options, &run->counts.correlate, 0},
        debug_option_group(&run->debug),
    };
    const struct command_line line = {
        "run [OPTIONS] -o OUTPUT -- COMMAND [ARGUMENTS...]",
        "Runs a command, and merges the profiles of all its instrumented processes as they\n"
        "end. Signals go to the command, and its exit status is passed on. For example:\n\n"
        "  profmill run -o app.profdata -- make test",
        groups, ARRAY_SIZE(groups), true};
    TRY(command_line_parse(&line, argc, argv, &run->command));
    if (!run->output || !*run->output || run->command.count == 0)
        return error_note(error_new(ERROR_USAGE, "run needs %s",
                                    run->command.count ? "-o before the command" : "a command"),
                          "as in: profmill run -o app.profdata -- ./app");
    TRY_ALLOC(vector_push(&run->command, NULL));
    return NULL;
}

static struct error *check_output(const char *path, const char *program)
{
    if (strcmp(path, "-") == 0)
        return error_new(ERROR_USAGE, "standard output is the command's; name a file with -o");
    if (strchr(program, '/') && is_same_file(path, program))
        return error_new(ERROR_USAGE, "%s: the output would replace the program", path);
    return check_writable(path);
}

static struct error *prepare(struct run *run)
{
    TRY(check_output(run->output, run->command.items[0]));
    struct merge_options options = MERGE_DEFAULTS(&console_warnings);
    TRY(count_arguments_apply(&run->counts, &run->debug, &options));
    return merge_begin(&run->merge, &options);
}

static struct error *write_profile(struct run *run)
{
    TRY(error_context(run_job_check_profiles(&run->job), "%s was not written", run->output));
    correlate_arguments_warn_unused(&run->counts.correlate, &run->debug, &run->merge);
    AUTO(merge_result) result = {0};
    TRY(merge_finish(&run->merge, &result));
    AUTO(buffer) bytes = {0};
    TRY(merge_encode(&result, &run->counts.output, &bytes, &console_warnings));
    return run_job_write(&run->job, run->output, &bytes);
}

static struct error *run_and_merge(struct run *run)
{
    const struct run_options options = {.argv = run->command.items,
                                        .sink = run_sink_into(&run->merge),
                                        .warnings = &console_warnings};
    struct error *const error = run_job_execute(&run->job, &options);
    if (error) {
        const size_t merged = run->job.collector.profiles;
        if (error->code != ERROR_NO_MEMORY && merged &&
            console_finish(write_profile(run)) == EXIT_SUCCESS)
            console_note("%s has the %zu raw file%s merged by then", run->output, merged,
                         plural(merged));
        return error;
    }
    TRY(write_profile(run));
    AUTO(buffer) summary = {0};
    run_summary(&run->job, &summary);
    fprintf(stderr, "profmill: wrote %s from %.*s\n", run->output,
            SPAN_ARGS(buffer_contents(&summary)));
    if (run->fail_on_loss && run_lost_counts(&run->job))
        return error_new(ERROR_MISMATCH, "counts were lost, and --fail-on-loss is given");
    return NULL;
}

int run_command(int argc, char **argv)
{
    struct run run = {.counts = COUNT_ARGUMENT_DEFAULTS};
    const int ours = console_finish(parse(&run, argc, argv) ?: prepare(&run) ?: run_and_merge(&run));
    const bool incomplete = run.job.collector.tally.lost[LOSS_REFUSED] > 0;
    const struct child command = run.job.child;
    run_destroy(&run);
    const int theirs = child_pass_on_status(&command);
    return theirs ? theirs : ours || incomplete;
}
