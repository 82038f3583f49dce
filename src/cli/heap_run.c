/*
 * `profmill heap run`. Every process of the command gets our runtime through LD_PRELOAD. In one
 * that was built with -fmemory-profile it stands back, and the program's own runtime takes the same
 * options.
 */
#include "base/buffer.h"
#include "base/installation.h"
#include "cli/console.h"
#include "cli/heap_report.h"
#include "jobs/run/child.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libprofmill_heap_preload.so"

struct profiling {
    struct heap_job job;
    const char *keep;
    char *folder; /* of the raw files; absolute, since the command may change its own */
    struct child child;
};

static const struct option run_options[] = {
    {"keep", NULL,
     OPTION_STRING(struct profiling, keep, "FOLDER",
                   "Keep the raw profiles in this new folder, for 'heap report' or --diff")},
    {0},
};

static void profiling_destroy(struct profiling *run)
{
    heap_job_destroy(&run->job);
    free(run->folder);
}

static struct error *parse(struct profiling *run, int argc, char **argv)
{
    heap_job_init(&run->job);
    run->job.groups[HEAP_REPORT_GROUP_COUNT] =
        (struct option_group){"Raw profiles", run_options, run, 0};
    const struct command_line line = {
        "heap run [OPTIONS] -- COMMAND [ARGUMENTS...]",
        "Runs a command, instrumented or not, and reports where its processes allocated.\n"
        "Signals go to the command, and its exit status is passed on. For example:\n\n"
        "  profmill heap run --by=peak --html=heap.html -- ./app input.txt",
        run->job.groups, ARRAY_SIZE(run->job.groups), true};
    TRY(command_line_parse(&line, argc, argv, &run->job.operands));
    if (!run->job.operands.count)
        return error_note(error_new(ERROR_USAGE, "heap run needs a command"),
                          "as in: profmill heap run -- ./app");
    TRY_ALLOC(vector_push(&run->job.operands, NULL));
    if (strchr(run->job.operands.items[0], '/')) /* or else it is on PATH, not here */
        TRY(heap_job_spare_binary(&run->job, run->job.operands.items[0]));
    return heap_job_prepare(&run->job);
}

static struct error *make_kept_folder(struct profiling *run)
{
    if (mkdir(run->keep, 0777) != 0 && errno != EEXIST)
        return error_system(errno, "cannot make the folder %s", run->keep);
    AUTO(inputs) earlier = {0};
    TRY(inputs_add(&earlier, span_of(run->keep), 1));
    if (earlier.files.count)
        return error_note(error_new(ERROR_USAGE, "%s: not an empty folder", run->keep),
                          "its files would count as this run's; give --keep a new name");
    run->folder = realpath(run->keep, NULL);
    return run->folder ? NULL : error_system(errno, "%s", run->keep);
}

static struct error *make_temporary_folder(struct profiling *run)
{
    const char *const variable = getenv("TMPDIR");
    const char *const parent = variable && *variable ? variable : "/tmp";
    AUTO(buffer) name = {0};
    buffer_printf(&name, "%s/profmill-heap-XXXXXX", parent);
    TRY(buffer_check(&name));
    if (mkdtemp(name.data) && (run->folder = realpath(name.data, NULL)))
        return NULL;
    return error_note(error_system(errno, "cannot make a folder in %s", parent),
                      "set TMPDIR to another one");
}

/* Joins `ours` to the variable's list, before or after what the user has there. */
static struct error *extend_variable(const char *name, const char *ours, bool first)
{
    const char *const theirs = getenv(name) ?: "";
    AUTO(buffer) value = {0};
    buffer_printf(&value, "%s%s%s", first ? ours : theirs, *theirs ? ":" : "",
                  first ? theirs : ours);
    TRY_ALLOC(!value.failed && setenv(name, value.data, true) == 0);
    return NULL;
}

/* LD_PRELOAD splits at spaces and colons, and LD_LIBRARY_PATH only at colons. */
static struct error *preload_runtime(void)
{
    AUTO_FREE char *path = NULL;
    TRY(installed_runtime(LIBRARY, &path));
    if (strchr(path, ':'))
        return error_note(error_new(ERROR_UNSUPPORTED, "cannot preload %s", path),
                          "install profmill under a path without a colon");
    if (!strchr(path, ' '))
        return extend_variable("LD_PRELOAD", path, true);
    *strrchr(path, '/') = '\0';
    TRY(extend_variable("LD_LIBRARY_PATH", path, false));
    return extend_variable("LD_PRELOAD", LIBRARY, true);
}

/* The last of two settings wins. */
static struct error *set_runtime_options(const char *folder)
{
    const char quote = strchr(folder, '\'') ? '"' : '\'';
    if (strchr(folder, quote))
        return error_new(ERROR_UNSUPPORTED, "%s: the runtimes take no path with both ' and \"",
                         folder);
    AUTO(buffer) options = {0};
    buffer_printf(&options, "print_text=0:log_path=%c%s/memprof.profraw%c", quote, folder, quote);
    TRY(buffer_check(&options));
    TRY(extend_variable("MEMPROF_OPTIONS", options.data, false));
    return extend_variable("PROFMILL_OPTIONS", "write_on_signal=1", true);
}

static struct error *explain_nothing(const struct child *child)
{
    return error_note(error_new(ERROR_USAGE, "the command left no heap profile"), "%s",
                      child->signal
                          ? "a signal ended it. Nothing is written after SIGKILL, and LLVM's "
                            "runtime writes after no signal at all"
                          : "a static or set-user-ID program ignores LD_PRELOAD; link it "
                            "dynamically, or build it with -fmemory-profile");
}

static struct error *report(struct profiling *run)
{
    if (run->child.left_behind)
        warning(&console_warnings, "processes of the command still run, and are left out");
    TRY(inputs_add(&run->job.inputs, span_of(run->folder), 1));
    if (!run->job.inputs.files.count)
        return explain_nothing(&run->child);
    AUTO(buffer) title = {0};
    for (const char **word = run->job.operands.items; *word; word++)
        buffer_printf(&title, title.size ? " %s" : "%s", *word);
    TRY(buffer_check(&title));
    run->job.ran_command = true;
    return heap_job_finish(&run->job, title.data);
}

static struct error *profile(struct profiling *run, int argc, char **argv)
{
    TRY(parse(run, argc, argv));
    TRY(preload_runtime());
    TRY(run->keep ? make_kept_folder(run) : make_temporary_folder(run));
    TRY(set_runtime_options(run->folder));
    TRY(child_start(&run->child, run->job.operands.items, NULL));
    child_wait(&run->child);
    return report(run);
}

/* A run may have taken hours, so its files outlive a report that failed or left some out. */
static void clean_up(const struct profiling *run, bool failed)
{
    if ((failed && run->job.inputs.files.count) || run->job.skipped) {
        console_note("the raw profiles are in %s, for 'profmill heap report'", run->folder);
    } else if (run->folder && !run->keep) {
        vector_for_each(input, &run->job.inputs.files)
            unlink(input->path);
        rmdir(run->folder);
    }
}

int heap_run_command(int argc, char **argv)
{
    AUTO(profiling) run = {0};
    const int own_status = console_finish(profile(&run, argc, argv));
    clean_up(&run, own_status != EXIT_SUCCESS);
    return child_pass_on_status(&run.child) ?: own_status;
}
