/* `profmill cov run` and `profmill cov report` */
#include "jobs/cov/cov.h"
#include "base/folder.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "coverage/report/html.h"
#include "coverage/report/project_report.h"
#include "jobs/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum report_file {
    FILE_LCOV,
    FILE_COBERTURA,
    FILE_MARKDOWN,
    FILE_HTML,
    REPORT_FILE_COUNT
};

struct cov {
    struct cov_options options;
    struct cov_command command;
    struct string_list operands, objects, includes, excludes, equivalences, gates;
    const char *files[REPORT_FILE_COUNT];
    bool json;

    bool stdout_is_data; /* a program will read it, so nothing else may appear there */
    struct inputs inputs;
    struct cov_job job;
};

static const struct option build_options[] = {
    {"build", NULL,
     OPTION_STRING(struct cov, command.build, "COMMAND",
                   "First run this shell command, and have its compilers add coverage")},
    {"mcdc", NULL, OPTION_FLAG(struct cov, command.mcdc, "Also measure MC/DC (clang 18 or later)")},
    {0},
};

static const struct option scope_options[] = {
    {"object", NULL,
     OPTION_LIST(struct cov, objects, "PATH", "Also count this binary, or all in this folder")},
    {"allow-missing", NULL,
     OPTION_FLAG(struct cov, options.allow_missing, "Go on if a binary that ran is not found")},
    {"include", NULL,
     OPTION_LIST(struct cov, includes, "GLOB",
                 "Count only these sources of the project, or add these from outside it")},
    {"exclude", NULL, OPTION_LIST(struct cov, excludes, "GLOB", "Leave these sources out")},
    {"root", NULL,
     OPTION_STRING(struct cov, options.scope.root, "FOLDER",
                   "The project (default: the git work tree, or else the current folder)")},
    {"path-equivalence", NULL,
     OPTION_LIST(struct cov, equivalences, "FROM,TO", "Sources compiled in FROM are now in TO")},
    {0},
};

static const struct option question_options[] = {
    {"changed", NULL,
     OPTION_STRING(struct cov, options.revision, "REVISION",
                   "Report on the lines changed since this git revision")},
    {"baseline", NULL,
     OPTION_STRING(struct cov, options.baseline, "LCOV",
                   "Show the lines lost and gained since this earlier report")},
    {"fail-under", NULL,
     OPTION_LIST(struct cov, gates, "METRIC=PERCENT",
                 "Exit with 1 below this coverage of lines, branches, functions, regions, mcdc "
                 "or changed")},
    {"by-test", NULL,
     OPTION_FLAG(struct cov, options.by_test, "Record which command, or profile, ran each line")},
    {0},
};

/* The first rows are in the order of enum report_file. */
static const struct option output_options[] = {
    {"lcov", NULL, OPTION_STRING(struct cov, files[FILE_LCOV], "FILE", "Write an lcov tracefile")},
    {"cobertura", NULL,
     OPTION_STRING(struct cov, files[FILE_COBERTURA], "FILE", "Write Cobertura XML")},
    {"markdown", NULL,
     OPTION_STRING(struct cov, files[FILE_MARKDOWN], "FILE", "Write a summary for a CI job")},
    {"html", NULL, OPTION_STRING(struct cov, files[FILE_HTML], "FILE", "Write a page to browse")},
    {"json", NULL, OPTION_FLAG(struct cov, json, "Print JSON, not a table")},
    {"save", NULL,
     OPTION_STRING(struct cov, options.save, "FOLDER",
                   "Keep each binary's counts, for a later 'cov report' of several shards")},
    {0},
};

static void cov_destroy(struct cov *cov)
{
    cov_job_destroy(&cov->job);
    inputs_destroy(&cov->inputs);
    struct string_list *const lists[] = {&cov->operands, &cov->objects,      &cov->includes,
                                         &cov->excludes, &cov->equivalences, &cov->gates};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        vector_destroy(lists[i]);
}

static struct error *parse(struct cov *cov, bool runs, int argc, char **argv)
{
    struct option_group groups[] = {
        {"Building", build_options, cov, 0},
        {"What counts", scope_options, cov, 0},
        {"Questions", question_options, cov, 0},
        {"Output", output_options, cov, 0},
    };
    const struct command_line run_line = {
        "cov run [OPTIONS] -- COMMAND [ARGUMENTS...]",
        "Builds a project with coverage, runs its tests, and reports what they covered. A\n"
        "cargo command needs no --build. The command's exit status is passed on. For example:\n\n"
        "  profmill cov run --build='make -B' --html=cov.html -- make check\n"
        "  profmill cov run --changed=origin/main --fail-under=changed=90 -- cargo test",
        groups, ARRAY_SIZE(groups), true};
    const struct command_line report_line = {
        "cov report [OPTIONS] PROFILES...",
        "Reports the coverage in raw or merged profiles, or in folders of them. For example:\n\n"
        "  profmill cov report raw/ shard-2.profdata --object=build/ --lcov=cov.info",
        groups + 1, ARRAY_SIZE(groups) - 1, false};
    TRY(command_line_parse(runs ? &run_line : &report_line, argc, argv, &cov->operands));
    if (cov->operands.count)
        return NULL;
    if (runs)
        return error_note(error_new(ERROR_USAGE, "cov run needs a command"),
                          "as in: profmill cov run --build='make -B' -- make check");
    return error_note(error_new(ERROR_USAGE, "cov report needs profiles"),
                      "as in: profmill cov report raw/ --object=build/");
}

static struct error *check_outputs(struct cov *cov)
{
    size_t printed = cov->json;
    for (size_t i = 0; i < REPORT_FILE_COUNT; i++) {
        const char *const path = cov->files[i];
        if (!path)
            continue;
        if (strcmp(path, "-") == 0) {
            printed++;
            continue;
        }
        TRY(check_writable(path));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (cov->files[earlier] && is_same_destination(cov->files[earlier], path))
                return error_new(ERROR_USAGE, "--%s and --%s both name %s",
                                 output_options[earlier].name, output_options[i].name, path);
        vector_for_each(input, &cov->inputs.files)
            TRY(check_spares_input(path, input->path));
        vector_for_each(object, &cov->objects)
            if (is_same_file(path, *object))
                return error_new(ERROR_USAGE, "%s: the output would replace the binary", path);
    }
    cov->stdout_is_data = printed > 0;
    if (printed > 1)
        return error_new(ERROR_USAGE, "only one report can go to standard output");
    return NULL;
}

static struct text_list texts(const struct string_list *list)
{
    return (struct text_list){list->items, list->count};
}

static struct error *begin(struct cov *cov)
{
    TRY(check_outputs(cov));
    struct cov_options *const options = &cov->options;
    options->scope.includes = texts(&cov->includes);
    options->scope.excludes = texts(&cov->excludes);
    options->scope.equivalences = texts(&cov->equivalences);
    options->objects = texts(&cov->objects);
    options->gates = texts(&cov->gates);
    if (cov->files[FILE_LCOV] && !options->by_test)
        options->on_view = project_prepare_lcov;
    options->warnings = &console_warnings;
    return cov_begin(&cov->job, options);
}

static struct error *collect_from_command(struct cov *cov)
{
    TRY_ALLOC(vector_push(&cov->operands, NULL));
    cov->command.argv = cov->operands.items;
    if (cov->command.mcdc && !cov->command.build)
        return error_new(ERROR_USAGE, "--mcdc is a flag for clang, and needs --build");
    TRY(begin(cov));
    if (!cov->stdout_is_data)
        return cov_run(&cov->job, &cov->command);

    CLEANUP(close_descriptor) const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    if (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_system(errno, "standard output");
    struct error *const error = cov_run(&cov->job, &cov->command);
    dup2(output, STDOUT_FILENO);
    return error;
}

static struct error *collect_from_files(struct cov *cov)
{
    cov->inputs.warnings = &console_warnings;
    vector_for_each(path, &cov->operands)
        TRY(inputs_add(&cov->inputs, span_of(*path), 1));
    TRY(begin(cov));
    return cov_read(&cov->job, &cov->inputs);
}

static struct error *write_file(const struct project *project, enum report_file kind,
                                const char *path)
{
    if (kind == FILE_LCOV)
        return project_write_lcov(project, path);
    if (kind == FILE_COBERTURA)
        return project_write_cobertura(project, path);
    if (kind == FILE_MARKDOWN)
        return project_write_markdown(project, path);
    return coverage_html_project(project, path, &console_warnings);
}

/* A report that cannot be written does not hold back the others. Returns an exit status. */
static int write_reports(const struct cov *cov)
{
    const struct project *const project = &cov->job.project;
    int status = EXIT_SUCCESS;
    for (enum report_file kind = 0; kind < REPORT_FILE_COUNT; kind++)
        if (cov->files[kind])
            status |= console_finish(write_file(project, kind, cov->files[kind]));
    if (cov->json)
        status |= console_finish(project_write_json(project, "-"));
    else if (!cov->stdout_is_data)
        status |= console_finish(project_write_table(project, terminal_of(STDOUT_FILENO), "-"));
    vector_for_each(verdict, &project->verdicts)
        if (!verdict->passed)
            status |= console_finish(
                error_new(ERROR_MISMATCH, "--fail-under=%s: %s", verdict->metric, verdict->reason));
    return status;
}

static int cov_subcommand(bool runs, int argc, char **argv)
{
    struct cov cov = {0};
    struct error *const error = parse(&cov, runs, argc, argv)
                                    ?: (runs ? collect_from_command : collect_from_files)(&cov)
                                           ?: cov_finish(&cov.job);
    const int ours = error ? console_finish(error) : write_reports(&cov);
    const struct child command = cov.job.run.child;
    cov_destroy(&cov);
    return child_pass_on_status(&command) ?: ours;
}

static const char usage[] = "Usage: profmill cov COMMAND [OPTIONS] ...\n\n"
                            "Shows which code a project's tests cover.\n\nCommands:\n"
                            "  run       Build with coverage, run the tests, and report\n"
                            "  report    Report on profiles that exist already\n\n"
                            "'profmill cov COMMAND --help' explains a command.\n";

int cov_command(int argc, char **argv)
{
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_FAILURE;
    }
    const bool runs = strcmp(argv[1], "run") == 0;
    if (runs || strcmp(argv[1], "report") == 0)
        return cov_subcommand(runs, argc - 1, argv + 1);
    if (!is_help_option(span_of(argv[1] + strspn(argv[1], "-"))))
        return console_finish(
            error_note(error_new(ERROR_USAGE, "unknown command 'cov %s'", argv[1]),
                       "there are 'cov run' and 'cov report'"));
    fputs(usage, stdout);
    return EXIT_SUCCESS;
}
