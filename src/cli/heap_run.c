/* `profmill heap run` */
#include "cli/console.h"
#include "cli/heap_report.h"
#include "jobs/heap/run.h"

static const struct option run_options[] = {
    {"keep", NULL,
     OPTION_STRING(struct heap_run_options, keep, "FOLDER",
                   "Keep the raw profiles in this new folder, for 'heap report' or --diff")},
    {0},
};

static struct error *parse(struct heap_report_arguments *arguments,
                           struct heap_run_options *options, int argc, char **argv)
{
    heap_report_arguments_init(arguments);
    arguments->groups[HEAP_REPORT_GROUP_COUNT] =
        (struct option_group){"Raw profiles", run_options, options, 0};
    const struct command_line line = {
        "heap run [OPTIONS] -- COMMAND [ARGUMENTS...]",
        "Runs a command, instrumented or not, and reports where its processes allocated.\n"
        "Signals go to the command, and its exit status is passed on. While a server runs,\n"
        "'profmill heap snapshot PID' reports on it. For example:\n\n"
        "  profmill heap run --by=peak --html=heap.html -- ./app input.txt\n"
        "  profmill heap run --budget=lost=0 --budget=rss=1G -- make test",
        arguments->groups, ARRAY_SIZE(arguments->groups), true};
    TRY(command_line_parse(&line, argc, argv, &arguments->operands));
    if (!arguments->operands.count)
        return error_note(error_new(ERROR_USAGE, "heap run needs a command"),
                          "as in: profmill heap run -- ./app");
    TRY_ALLOC(vector_push(&arguments->operands, NULL));
    TRY(heap_report_arguments_apply(arguments));
    options->argv = arguments->request.load.command = arguments->operands.items;
    arguments->request.load.command_path = getenv("PATH");
    return NULL;
}

static struct error *profile(struct heap_run_job *run, int argc, char **argv)
{
    AUTO(heap_report_arguments) arguments = {0};
    struct heap_run_options options = {.warnings = &console_warnings};
    TRY(parse(&arguments, &options, argc, argv));
    AUTO(buffer) title = {0};
    for (const char *const *word = options.argv; *word; word++)
        buffer_printf(&title, word == options.argv ? "%s" : " %s", *word);
    TRY(buffer_check(&title));
    AUTO(heap_report_job) job = {0};
    TRY(heap_report_begin(&job, &arguments.request));
    TRY(heap_run_execute(run, &options));

    /* A run may have taken hours, so its files outlive a report that fails or leaves some out. */
    run->spares_files = true;
    TRY(heap_report_finish(&job, &run->inputs, title.data));
    run->spares_files = job.skipped > 0;
    return heap_report_budgets(&job.report, &console_warnings)
               ?: heap_dumps_check_kept(&run->dumps);
}

int heap_run_command(int argc, char **argv)
{
    struct heap_run_job run = {0};
    const int own_status = console_finish(profile(&run, argc, argv));
    if (run.spares_files)
        console_note("the raw profiles are in %s, for 'profmill heap report'", run.dumps.folder);
    const struct child ended = run.child;
    heap_run_job_destroy(&run); /* passing on a signal does not return */
    return child_pass_on_status(&ended) ?: own_status;
}
