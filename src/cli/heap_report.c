/* `profmill heap report` */
#include "cli/heap_report.h"

#include "cli/console.h"

#include <unistd.h>

enum {
    TABLE_SITES = 10,
    LIFETIME_LIMIT = UINT32_MAX / 1000, /* clang counts milliseconds in 32 bits */
};

enum {
    GROUP_RANKING,
    GROUP_PROCESSES,
    GROUP_OUTPUT,
    GROUP_BINARIES,
    GROUP_DEBUG,
};

#define ARGS struct heap_report_arguments
static const struct option ranking_options[] = {
    {"by", NULL,
     OPTION_CHOICE(ARGS, request.ranking.metric, HEAP_METRIC_NAMES,
                   "What ranks the sites (default: bytes)")},
    {"topn", "n",
     OPTION_NUMBER(ARGS, top, "N", "List N sites, or all for 0 (default: 10, and all in JSON)")},
    {"callers", NULL,
     OPTION_NUMBER(ARGS, request.ranking.callers, "N",
                   "Tell sites apart by N of their callers, to see past a wrapper like xmalloc")},
    {"diff", NULL,
     OPTION_LIST(ARGS, bases, "BASE", "Rank by growth since the profile, or folder of them, BASE")},
    {"budget", NULL,
     OPTION_LIST(ARGS, budgets, "METRIC=LIMIT",
                 "Fail, and name the sites to blame, if a total passes its limit: peak=200M, "
                 "lost=0, rss=1G; may be repeated")},
    {"cold-lifetime", NULL,
     OPTION_NUMBER(ARGS, request.ranking.thresholds.lifetime, "SECONDS",
                   "Cold blocks live at least this long on average (clang's default: 200)")},
    {"cold-density", NULL,
     OPTION_REAL(ARGS, request.ranking.thresholds.density, "X",
                 "Cold blocks have fewer accesses per byte and second (clang's default: 0.05)")},
    {0},
};

static const struct option process_options[] = {
    {"process", NULL,
     OPTION_LIST(ARGS, processes, "NAME",
                 "Take only the processes with this program name or pid, or whose command matches "
                 "this wildcard pattern; may be repeated")},
    {"per-process", NULL,
     OPTION_FLAG(ARGS, request.ranking.per_process, "Show each process's sites apart")},
    {0},
};

static const struct option output_options[] = {
    {"output", "o",
     OPTION_STRING(ARGS, request.output, "FILE", "Print to FILE, not standard output")},
    {"json", NULL,
     OPTION_SELECT(ARGS, request.format, HEAP_FORMAT_JSON, "Print JSON, not a table")},
    {"folded", NULL,
     OPTION_SELECT(ARGS, request.format, HEAP_FORMAT_FOLDED,
                   "Print folded stacks, for flame graph tools")},
    {"html", NULL,
     OPTION_STRING(ARGS, request.html, "FILE", "Also write a page with a flame graph")},
    {"pprof", NULL, OPTION_STRING(ARGS, request.pprof, "FILE", "Also write a profile for pprof")},
    {0},
};

static const struct option binary_options[] = {
    {"profiled-binary", NULL,
     OPTION_LIST(ARGS, binaries, "PATH",
                 "A program or library that ran, or a folder of them, if it is not found unaided"),
     OPTION_EMPTY_IS_NONE},
    {0},
};

void heap_report_arguments_init(struct heap_report_arguments *arguments)
{
    arguments->request.output = "-";
    arguments->request.ranking.thresholds =
        (struct heap_thresholds){HEAP_COLD_LIFETIME_SECONDS, HEAP_COLD_ACCESS_DENSITY};
    struct option_group *const groups = arguments->groups;
    groups[GROUP_RANKING] = (struct option_group){"Ranking", ranking_options, arguments, 0};
    groups[GROUP_PROCESSES] = (struct option_group){"Processes", process_options, arguments, 0};
    groups[GROUP_OUTPUT] = (struct option_group){"Output", output_options, arguments, 0};
    groups[GROUP_BINARIES] = (struct option_group){"Binaries", binary_options, arguments, 0};
    groups[GROUP_DEBUG] = debug_option_group(&arguments->debug);
}

void heap_report_arguments_destroy(struct heap_report_arguments *arguments)
{
    vector_destroy(&arguments->operands);
    vector_destroy(&arguments->binaries);
    vector_destroy(&arguments->bases);
    vector_destroy(&arguments->budgets);
    vector_destroy(&arguments->processes);
    debug_options_destroy(&arguments->debug);
}

static bool is_standard_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static struct error *refuse_unused_options(const struct heap_report_arguments *arguments)
{
    const struct heap_report_request *const request = &arguments->request;
    const struct option_group *const ranking = &arguments->groups[GROUP_RANKING];
    if (request->output && request->format != HEAP_FORMAT_FOLDED)
        return NULL;
    if (option_was_given(ranking, "topn"))
        return error_new(ERROR_USAGE, "--topn applies only to the table and to --json");
    if (request->html || arguments->budgets.count)
        return NULL;
    if (option_was_given(ranking, "callers"))
        return error_new(ERROR_USAGE, "--callers applies only to the table, --json and --html");
    if ((option_was_given(ranking, "cold-lifetime") || option_was_given(ranking, "cold-density")) &&
        !request->pprof && request->ranking.metric != HEAP_COLD)
        return error_new(ERROR_USAGE, "with --folded, the cold thresholds need --by=cold");
    return NULL;
}

static size_t site_limit(const struct heap_report_arguments *arguments)
{
    if (option_was_given(&arguments->groups[GROUP_RANKING], "topn"))
        return arguments->top ?: SIZE_MAX;
    return arguments->request.format == HEAP_FORMAT_TABLE ? TABLE_SITES : SIZE_MAX;
}

struct error *heap_report_arguments_apply(struct heap_report_arguments *arguments)
{
    struct heap_report_request *const request = &arguments->request;
    const struct heap_thresholds thresholds = request->ranking.thresholds;
    if (thresholds.lifetime > LIFETIME_LIMIT)
        return error_new(ERROR_USAGE, "--cold-lifetime goes up to %d seconds", LIFETIME_LIMIT);
    if (!(thresholds.density > 0 && thresholds.density < 1e30))
        return error_new(ERROR_USAGE, "--cold-density needs a number above 0");

    /* The table, which nobody asked for, makes way for a page or a profile on standard output. */
    if (request->format == HEAP_FORMAT_TABLE &&
        !option_was_given(&arguments->groups[GROUP_OUTPUT], "output") &&
        (is_standard_output(request->html) || is_standard_output(request->pprof)))
        request->output = NULL;
    if (is_standard_output(request->output))
        request->terminal = terminal_of(STDOUT_FILENO);
    request->site_limit = site_limit(arguments);
    request->load = (struct heap_load_options){
        .binaries = arguments->binaries.items,
        .binary_count = arguments->binaries.count,
        .search = debug_options_search(&arguments->debug),
        .processes = {.patterns = arguments->processes.items,
                      .pattern_count = arguments->processes.count},
        .warnings = &console_warnings,
    };
    request->bases = arguments->bases.items;
    request->base_count = arguments->bases.count;
    request->budgets = arguments->budgets.items;
    request->budget_count = arguments->budgets.count;
    return refuse_unused_options(arguments);
}

static void warn_of_unused_binaries(const struct heap_report_arguments *arguments,
                                    const struct heap_ranking *ranking)
{
    static const char reason[] = "no raw heap profile was read";
    if (ranking->profile.origin.raw_runs || ranking->base.origin.raw_runs)
        return;
    console_warn_unused(arguments->binaries.count, "profiled-binary", reason);
    debug_options_warn_unused(&arguments->debug, reason);
}

static struct error *report(int argc, char **argv)
{
    AUTO(heap_report_arguments) arguments = {0};
    heap_report_arguments_init(&arguments);
    const struct command_line line = {
        "heap report [OPTIONS] PROFILES...",
        "Ranks the allocation sites in heap profiles, or in folders of them, and says which\n"
        "clang will treat as cold. 'profmill heap snapshot PID' does so for a server that is\n"
        "still running. For example:\n\n"
        "  profmill heap report memprof.profraw.*\n"
        "  profmill heap report --by=lost --html=heap.html memprof.profraw.4411",
        arguments.groups, HEAP_REPORT_GROUP_COUNT, false};
    const struct string_list *const paths = &arguments.operands;
    TRY(command_line_parse(&line, argc, argv, &arguments.operands));
    if (!paths->count)
        return error_note(error_new(ERROR_USAGE, "heap report needs a heap profile"),
                          "'profmill heap run -- COMMAND' makes one and reports on it");
    TRY(heap_report_arguments_apply(&arguments));
    AUTO(inputs) inputs = {0};
    TRY(heap_list_inputs(paths->items, paths->count, &inputs));
    AUTO(heap_report_job) job = {0};
    TRY(heap_report_begin(&job, &arguments.request));
    TRY(heap_report_finish(&job, &inputs, paths->items[0]));
    warn_of_unused_binaries(&arguments, &job.ranking);
    return heap_report_budgets(&job.report, &console_warnings);
}

int heap_report_command(int argc, char **argv)
{
    return console_finish(report(argc, argv));
}
