/* `profmill heap report` */
#include "cli/heap_report.h"

#include "base/folder.h"
#include "cli/console.h"
#include "heap/report/report.h"
#include "jobs/heap/read.h"

#include <unistd.h>

enum {
    TABLE_SITES = 10,
    LIFETIME_LIMIT = UINT32_MAX / 1000, /* clang counts milliseconds in 32 bits */
};

#define JOB struct heap_job
static const struct option ranking_options[] = {
    {"by", NULL,
     OPTION_CHOICE(JOB, ranking.options.metric, "bytes|count|peak|leaks|short-lived|cold",
                   "What ranks the sites (default: bytes)")},
    {"topn", "n",
     OPTION_NUMBER(JOB, top, "N", "List N sites, or all for 0 (default: 10, and all in JSON)")},
    {"callers", NULL,
     OPTION_NUMBER(JOB, ranking.options.callers, "N",
                   "Tell sites apart by N of their callers, to see past a wrapper like xmalloc")},
    {"diff", NULL,
     OPTION_LIST(JOB, bases, "BASE", "Rank by growth since the profile, or folder of them, BASE")},
    {"cold-lifetime", NULL,
     OPTION_NUMBER(JOB, ranking.options.thresholds.lifetime, "SECONDS",
                   "Cold blocks live at least this long on average (clang's default: 200)")},
    {"cold-density", NULL,
     OPTION_REAL(JOB, ranking.options.thresholds.density, "X",
                 "Cold blocks have fewer accesses per byte and second (clang's default: 0.05)")},
    {0},
};

static const struct option output_options[] = {
    {"output", "o", OPTION_STRING(JOB, output, "FILE", "Print to FILE, not standard output")},
    {"json", NULL, OPTION_SELECT(JOB, format, HEAP_FORMAT_JSON, "Print JSON, not a table")},
    {"folded", NULL,
     OPTION_SELECT(JOB, format, HEAP_FORMAT_FOLDED, "Print folded stacks, for flame graph tools")},
    {"html", NULL, OPTION_STRING(JOB, html, "FILE", "Also write a page with a flame graph")},
    {"pprof", NULL, OPTION_STRING(JOB, pprof, "FILE", "Also write a profile for pprof")},
    {0},
};

static const struct option binary_options[] = {
    {"profiled-binary", NULL,
     OPTION_LIST(JOB, binaries, "PATH",
                 "A program or library that ran, or a folder of them, if it is not found unaided"),
     OPTION_EMPTY_IS_NONE},
    {0},
};

void heap_job_init(struct heap_job *job)
{
    job->output = "-";
    job->ranking.options.thresholds =
        (struct heap_thresholds){HEAP_COLD_LIFETIME_SECONDS, HEAP_COLD_ACCESS_DENSITY};
    job->groups[0] = (struct option_group){"Ranking", ranking_options, job, 0};
    job->groups[1] = (struct option_group){"Output", output_options, job, 0};
    job->groups[2] = (struct option_group){"Binaries", binary_options, job, 0};
    job->groups[3] = debug_option_group(&job->debug);
}

void heap_job_destroy(struct heap_job *job)
{
    vector_destroy(&job->operands);
    vector_destroy(&job->binaries);
    vector_destroy(&job->bases);
    debug_options_destroy(&job->debug);
    inputs_destroy(&job->inputs);
    heap_ranking_destroy(&job->ranking);
}

static bool is_output(const struct heap_job *job, const char *path)
{
    return is_same_file(path, job->output) || (job->html && is_same_file(path, job->html)) ||
           (job->pprof && is_same_file(path, job->pprof));
}

struct error *heap_job_spare_binary(const struct heap_job *job, const char *path)
{
    if (is_output(job, path))
        return error_new(ERROR_USAGE, "%s: an output would replace this binary", path);
    return NULL;
}

static struct error *spare_found_binaries(const struct heap_job *job,
                                          const struct heap_profile *profile)
{
    const char *checked = NULL;
    vector_for_each(frame, &profile->stacks.frames)
        if (frame->module && frame->module != checked)
            TRY(heap_job_spare_binary(job, checked = frame->module));
    return NULL;
}

/* The table, which nobody asked for, makes way for a page or a profile on standard output. */
static bool prints(const struct heap_job *job)
{
    return job->format != HEAP_FORMAT_TABLE || option_was_given(&job->groups[1], "output") ||
           (strcmp(job->html ?: "", "-") != 0 && strcmp(job->pprof ?: "", "-") != 0);
}

static struct error *check_outputs(const struct heap_job *job)
{
    const char *const paths[] = {prints(job) ? job->output : NULL, job->html, job->pprof};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        if (paths[i] && strcmp(paths[i], "-") != 0)
            TRY(check_writable(paths[i]));
        for (size_t j = 0; j < i; j++)
            if (paths[i] && paths[j] && is_same_destination(paths[i], paths[j]))
                return error_new(ERROR_USAGE, "two outputs would go to '%s'", paths[i]);
    }
    vector_for_each(binary, &job->binaries)
        TRY(heap_job_spare_binary(job, *binary));
    return NULL;
}

static struct error *refuse_idle_options(const struct heap_job *job)
{
    const struct option_group *const ranking = &job->groups[0];
    if (job->format != HEAP_FORMAT_FOLDED && prints(job))
        return NULL;
    if (option_was_given(ranking, "topn"))
        return error_new(ERROR_USAGE, "--topn applies only to the table and to --json");
    if (job->html)
        return NULL;
    if (option_was_given(ranking, "callers"))
        return error_new(ERROR_USAGE, "--callers applies only to the table, --json and --html");
    if ((option_was_given(ranking, "cold-lifetime") || option_was_given(ranking, "cold-density")) &&
        !job->pprof && job->ranking.options.metric != HEAP_COLD)
        return error_new(ERROR_USAGE, "with --folded, the cold thresholds need --by=cold");
    return NULL;
}

static struct error *check_options(const struct heap_job *job)
{
    const struct heap_thresholds thresholds = job->ranking.options.thresholds;
    if (thresholds.lifetime > LIFETIME_LIMIT)
        return error_new(ERROR_USAGE, "--cold-lifetime goes up to %d seconds", LIFETIME_LIMIT);
    if (!(thresholds.density > 0 && thresholds.density < 1e30))
        return error_new(ERROR_USAGE, "--cold-density needs a number above 0");
    return refuse_idle_options(job) ?: check_outputs(job);
}

static struct error *list_inputs(const struct string_list *paths, struct inputs *inputs)
{
    vector_for_each(path, paths) {
        const size_t before = inputs->files.count;
        TRY(inputs_add(inputs, span_of(*path), 1));
        if (inputs->files.count == before)
            return error_new(ERROR_USAGE, "%s: the folder holds no files", *path);
    }
    return NULL;
}

static struct error *load(struct heap_job *job, const struct inputs *inputs,
                          struct heap_profile *profile)
{
    vector_for_each(input, &inputs->files)
        if (is_output(job, input->path))
            return error_new(ERROR_USAGE, "%s: an output would replace this profile", input->path);
    const struct heap_load_options options = {
        .binaries = job->binaries.items,
        .binary_count = job->binaries.count,
        .binaries_may_be_unused = job->bases.count > 0,
        .search = debug_options_search(&job->debug),
        .command = job->ran_command ? job->operands.items : NULL,
        .command_path = getenv("PATH"),
        .detail = HEAP_DETAIL_SOURCE,
        .fields = HEAP_MEASURED_FIELDS,
        .warnings = &console_warnings,
    };
    TRY(heap_read_inputs(inputs, &options, job->ran_command ? &job->skipped : NULL, profile));
    return spare_found_binaries(job, profile);
}

struct error *heap_job_prepare(struct heap_job *job)
{
    TRY(check_options(job));
    AUTO(inputs) bases = {0};
    TRY(list_inputs(&job->bases, &bases));
    return job->bases.count ? load(job, &bases, &job->ranking.base) : NULL;
}

typedef struct error *report_maker(const struct heap_report *report, struct buffer *out);

static struct error *write_if_wanted(const char *path, report_maker *make,
                                     const struct heap_report *report)
{
    if (!path)
        return NULL;
    AUTO(buffer) contents = {0};
    TRY(make(report, &contents));
    return file_replace_with_buffer(path, &contents);
}

static size_t site_limit(const struct heap_job *job)
{
    if (option_was_given(&job->groups[0], "topn"))
        return job->top ?: SIZE_MAX;
    return job->format == HEAP_FORMAT_TABLE ? TABLE_SITES : SIZE_MAX;
}

static void warn_of_idle_binaries(const struct heap_job *job)
{
    static const char reason[] = "no raw heap profile was read";
    if (job->ranking.profile.origin.raw_runs || job->ranking.base.origin.raw_runs)
        return;
    console_warn_unused(job->binaries.count, "profiled-binary", reason);
    debug_options_warn_unused(&job->debug, reason);
}

struct error *heap_job_finish(struct heap_job *job, const char *title)
{
    static file_producer *const printers[] = {
        [HEAP_FORMAT_TABLE] = heap_report_table,
        [HEAP_FORMAT_JSON] = heap_report_json,
        [HEAP_FORMAT_FOLDED] = heap_report_folded,
    };
    TRY(load(job, &job->inputs, &job->ranking.profile));
    warn_of_idle_binaries(job);
    TRY(heap_rank(&job->ranking));
    AUTO_FREE char *folder = get_current_dir_name();
    struct heap_report report = {&job->ranking, site_limit(job), title, folder, {0}};
    if (strcmp(job->output, "-") == 0)
        report.terminal = terminal_of(STDOUT_FILENO);
    TRY(write_if_wanted(job->html, heap_report_html, &report));
    TRY(write_if_wanted(job->pprof, heap_report_pprof, &report));
    return prints(job) ? file_replace_with_stream(job->output, printers[job->format], &report)
                       : NULL;
}

static struct error *report(int argc, char **argv)
{
    AUTO(heap_job) job = {0};
    heap_job_init(&job);
    const struct command_line line = {
        "heap report [OPTIONS] PROFILES...",
        "Ranks the allocation sites in heap profiles, or in folders of them, and says which\n"
        "clang will treat as cold. For example:\n\n"
        "  profmill heap report memprof.profraw.*\n"
        "  profmill heap report --by=leaks --html=heap.html memprof.profraw.4411",
        job.groups, HEAP_REPORT_GROUP_COUNT, false};
    TRY(command_line_parse(&line, argc, argv, &job.operands));
    if (!job.operands.count)
        return error_note(error_new(ERROR_USAGE, "heap report needs a heap profile"),
                          "'profmill heap run -- COMMAND' makes one and reports on it");
    TRY(list_inputs(&job.operands, &job.inputs));
    TRY(heap_job_prepare(&job));
    return heap_job_finish(&job, job.operands.items[0]);
}

int heap_report_command(int argc, char **argv)
{
    return console_finish(report(argc, argv));
}
