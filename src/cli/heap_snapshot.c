/* `profmill heap snapshot` */
#include "cli/console.h"
#include "cli/heap_report.h"
#include "jobs/heap/snapshot.h"

#include <limits.h>

struct snapshot_arguments {
    const char *keep;
};

static const struct option snapshot_options[] = {
    {"keep", NULL,
     OPTION_STRING(struct snapshot_arguments, keep, "FOLDER",
                   "Keep the raw profiles in this new folder, for 'heap report' or --diff")},
    {0},
};

static struct error *take_snapshots(const struct string_list *pids, struct heap_dumps *dumps,
                                    struct buffer *title)
{
    buffer_printf(title, "process");
    vector_for_each(word, pids) {
        uint64_t pid;
        if (!span_to_u64(span_trim(span_of(*word)), 10, &pid) || pid == 0 || pid > INT_MAX)
            return error_new(ERROR_USAGE, "heap snapshot takes pids, not '%s'", *word);
        TRY(heap_snapshot_process((int)pid, dumps));
        buffer_printf(title, " %d", (int)pid);
    }
    return buffer_check(title);
}

static struct error *snapshot(int argc, char **argv)
{
    AUTO(heap_report_arguments) arguments = {0};
    struct snapshot_arguments own = {0};
    heap_report_arguments_init(&arguments);
    arguments.groups[HEAP_REPORT_GROUP_COUNT] =
        (struct option_group){"Raw profiles", snapshot_options, &own, 0};
    const struct command_line line = {
        "heap snapshot [OPTIONS] PID...",
        "Reports on a server that is still running, without stopping it. It must have been\n"
        "started by 'profmill heap run', or with profmill's heap runtime. The pid of a\n"
        "'heap run' stands for all running processes of its command. For example:\n\n"
        "  profmill heap run -- ./server &\n"
        "  profmill heap snapshot --by=growth $!",
        arguments.groups, ARRAY_SIZE(arguments.groups), false};
    TRY(command_line_parse(&line, argc, argv, &arguments.operands));
    if (!arguments.operands.count)
        return error_new(ERROR_USAGE, "heap snapshot needs the pid of a running process");
    TRY(heap_report_arguments_apply(&arguments));
    AUTO(heap_report_job) job = {0};
    TRY(heap_report_begin(&job, &arguments.request));
    AUTO(heap_dumps) dumps = {0};
    if (own.keep)
        TRY(heap_dumps_keep_in(&dumps, own.keep));
    AUTO(buffer) title = {0};
    TRY(take_snapshots(&arguments.operands, &dumps, &title));
    AUTO(inputs) inputs = {0};
    TRY(heap_dumps_list(&dumps, &inputs));
    TRY(heap_report_finish(&job, &inputs, title.data));
    return heap_report_budgets(&job.report, &console_warnings) ?: heap_dumps_check_kept(&dumps);
}

int heap_snapshot_command(int argc, char **argv)
{
    return console_finish(snapshot(argc, argv));
}
