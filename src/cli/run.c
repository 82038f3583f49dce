/* `profmill run`: from a command to one profile of all its processes. */
#include "base/file.h"
#include "base/folder.h"
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/merge_counts.h"
#include "jobs/run/report.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Between two looks at the spool: short while files come, and longer while none do. */
enum {
    SHORTEST_PAUSE_MS = 4,
    LONGEST_PAUSE_MS = 64,
};

struct run {
    const char *output;
    struct string_list command;
    struct count_arguments counts;
    struct debug_options debug;

    struct merge_job job;
    struct collector collector;
    struct child child;
    size_t problems_told;
};

static const struct option run_options[] = {
    {"output", "o", OPTION_STRING(struct run, output, "FILE", "Write the profile to FILE")},
    {0},
};

static void run_destroy(struct run *run)
{
    collector_destroy(&run->collector);
    merge_job_destroy(&run->job);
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

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *const value = getenv(name);
    return value && *value ? value : otherwise;
}

/* The user's own options come later, and so win. */
static struct error *set_environment(const struct spool *spool)
{
    const bool continuous = strstr(variable_or("LLVM_PROFILE_FILE", ""), "%c");
    AUTO_FREE char *pattern = spool_pattern(spool, continuous);
    AUTO(buffer) options = {0};
    buffer_printf(&options, "write_on_signal=1:%s", variable_or("PROFMILL_OPTIONS", ""));
    buffer_char(&options, '\0');
    TRY(buffer_check(&options));
    TRY_ALLOC(pattern && setenv("LLVM_PROFILE_FILE", pattern, true) == 0 &&
              setenv("PROFMILL_OPTIONS", options.data, true) == 0);
    unsetenv("__LLVM_PROFILE_RT_INIT_ONCE"); /* from an instrumented parent, about its own file */
    return NULL;
}

static struct error *prepare(struct run *run)
{
    TRY(check_output(run->output, run->command.items[0]));
    struct merge_options options = MERGE_DEFAULTS(&console_warnings);
    TRY(count_arguments_apply(&run->counts, &run->debug, &options));
    TRY(merge_begin(&run->job, &options));
    run->collector.job = &run->job;
    TRY(error_note(spool_create(&run->collector.spool, variable_or("TMPDIR", "/tmp")),
                   "set TMPDIR to another folder"));
    return set_environment(&run->collector.spool);
}

/* Tells of problems at once, since the user may rather stop a long run than go on without it. */
static struct error *fold(struct run *run, bool last, bool *busy)
{
    TRY(collector_fold(&run->collector, last, busy));
    while (run->problems_told < run->collector.problems.count)
        console_print_error("warning", run->collector.problems.items[run->problems_told++]);
    return NULL;
}

static struct error *collect(struct run *run)
{
    bool busy;
    for (int pause = SHORTEST_PAUSE_MS; child_poll(&run->child, pause);) {
        struct error *const error = fold(run, false, &busy);
        if (error) {
            child_wait(&run->child);
            return error;
        }
        pause = busy ? SHORTEST_PAUSE_MS : MIN(2 * pause, LONGEST_PAUSE_MS);
    }
    return fold(run, true, &busy);
}

static struct error *explain_nothing(const struct run *run)
{
    const struct collector *const collector = &run->collector;
    struct error *const error = error_new(
        ERROR_USAGE, "the command left no usable profile, so %s was not written", run->output);
    if (collector->damaged + collector->refused)
        return error;
    if (collector->spool.tally.running)
        return error_note(error, "its instrumented processes still run; have it wait for them");
    if (collector->spool.tally.silent + collector->empty)
        return error_note(error,
                          "its instrumented processes were killed, or left through _exit or exec. "
                          "Have them exit, or link with 'profmill wrap', whose runtime also writes "
                          "on Ctrl-C, SIGTERM and crashes");
    return error_note(error, "no instrumented program seems to have run. Compile and link with "
                             "-fprofile-generate or -fprofile-instr-generate (rustc: "
                             "-Cprofile-generate or -Cinstrument-coverage), and see that "
                             "LLVM_PROFILE_FILE reaches the program. For a heap profile, use "
                             "'profmill heap run'");
}

/* The raw files that went into the sum are gone, so it must not be lost. */
static struct error *rescue(const struct run *run, const struct buffer *bytes, struct error *error)
{
    AUTO(buffer) path = {0};
    buffer_printf(&path, "%s/merged.profdata%c", run->collector.spool.folder, '\0');
    struct error *const again = buffer_check(&path) ?: file_replace_with_buffer(path.data, bytes);
    if (!again)
        return error_note(error, "the profile is in %s instead", path.data);
    error_free(again);
    return error;
}

static struct error *write_profile(struct run *run)
{
    if (run->collector.merged == 0)
        return explain_nothing(run);
    correlate_arguments_warn_unused(&run->counts.correlate, &run->debug, &run->job);
    AUTO(merge_result) result = {0};
    TRY(merge_finish(&run->job, &result));
    AUTO(buffer) bytes = {0};
    TRY(merge_encode(&result, &run->counts.output, &bytes, &console_warnings));
    struct error *const error = file_replace_with_buffer(run->output, &bytes);
    return error ? rescue(run, &bytes, error) : NULL;
}

static void point_to_leftovers(const struct run *run)
{
    const struct collector *const collector = &run->collector;
    const size_t kept = collector->damaged + collector->refused;
    if (kept)
        console_note("kept %zu raw file%s in %s%s", kept, plural(kept), collector->spool.folder,
                     collector->damaged ? "; 'profmill merge --salvage' takes what is intact" : "");
    if (collector->spool.tally.running || run->child.left_behind)
        console_note("the command left processes running; what they write later goes to %s",
                     collector->spool.folder);
}

static struct error *give_up(struct run *run, struct error *error)
{
    if (error->code != ERROR_NO_MEMORY && run->collector.merged &&
        console_finish(write_profile(run)) == EXIT_SUCCESS)
        console_note("%s has the %zu raw file%s merged by then", run->output, run->collector.merged,
                     plural(run->collector.merged));
    return error_note(error, "the raw files that were not merged are in %s",
                      run->collector.spool.folder);
}

static struct error *run_and_merge(struct run *run)
{
    TRY(child_start(&run->child, run->command.items));
    struct error *const error = collect(run);
    if (error)
        return give_up(run, error);
    point_to_leftovers(run);
    TRY(write_profile(run));
    AUTO(buffer) line = {0};
    report_collection(&run->collector, run->output, &line);
    fprintf(stderr, "profmill: %.*s\n", (int)line.size, buffer_contents(&line).data);
    return NULL;
}

int run_command(int argc, char **argv)
{
    struct run run = {.counts = COUNT_ARGUMENT_DEFAULTS};
    const int ours = console_finish(parse(&run, argc, argv) ?: prepare(&run) ?: run_and_merge(&run));
    const bool incomplete = run.collector.refused > 0;
    run_destroy(&run);
    const int theirs = child_pass_on_status(&run.child);
    child_destroy(&run.child);
    return theirs ? theirs : ours || incomplete;
}
