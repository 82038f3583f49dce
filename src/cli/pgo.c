#include "jobs/pgo/pgo.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "jobs/pgo/report.h"

#include <stdio.h>
#include <unistd.h>

struct pgo_arguments {
    struct pgo_options options;
    struct string_list trainings;
};

#define ARGS struct pgo_arguments
static const struct option pgo_option_table[] = {
    {"build", NULL,
     OPTION_STRING(ARGS, options.build, "COMMAND", "Builds the project, and compiles all of it")},
    {"train", NULL,
     OPTION_LIST(ARGS, trainings, "COMMAND", "Runs the program on typical work; may be repeated")},
    {"measure", NULL,
     OPTION_STRING(ARGS, options.measure, "COMMAND",
                   "Time this on the plain and the optimized build")},
    {"runs", NULL, OPTION_NUMBER(ARGS, options.runs, "N", "Time each build N times (default 10)")},
    {"output", "o",
     OPTION_STRING(ARGS, options.output, "FILE", "The profile (default: default.profdata)")},
    {"context-sensitive", NULL,
     OPTION_FLAG(ARGS, options.context_sensitive,
                 "Add a second pass, which counts after inlining")},
    {"heap", NULL,
     OPTION_FLAG(ARGS, options.heap, "Add a heap profile, to keep cold C++ blocks apart")},
    {0},
};

static void pgo_arguments_destroy(struct pgo_arguments *arguments)
{
    vector_destroy(&arguments->trainings);
}

static void print_step(unsigned number, unsigned count, const char *title)
{
    fprintf(stderr, "[%u/%u] %s\n", number, count, title);
}

/* Text keeps its colours. Binary data, as a compressor writes, must not control the terminal. */
static void print_failed_output(struct span output)
{
    AUTO(buffer) text = {0};
    if (output.size && memchr(output.data, '\0', output.size))
        terminal_lines(output, &text);
    else
        buffer_span(&text, output);
    if (text.size == 0)
        return;
    fwrite(text.data, 1, text.size, stderr);
    fputs(text.data[text.size - 1] == '\n' ? "" : "\n", stderr);
}

static struct error *parse(int argc, char **argv, struct pgo_arguments *arguments)
{
    struct option_group group = {"Options", pgo_option_table, arguments, 0};
    const struct command_line line = {
        .usage = "pgo --build=COMMAND --train=COMMAND [OPTIONS]",
        .description =
            "Builds a project with instrumentation, trains it, and builds it again with the\n"
            "profile. It works with make, CMake, meson, libtool and cargo, and edits nothing.\n"
            "The optimized build stays in place.\n\n"
            "  profmill pgo --build='make -B' --train='./bench small' --measure='./bench large'",
        .groups = &group,
        .group_count = 1};
    AUTO_FREE struct string_list operands = {0};
    TRY(command_line_parse(&line, argc, argv, &operands));
    struct pgo_options *const options = &arguments->options;
    options->trainings = arguments->trainings.items;
    options->training_count = arguments->trainings.count;
    if (operands.count)
        return error_note(error_new(ERROR_USAGE, "unexpected argument '%s'", operands.items[0]),
                          "put a command of several words in quotes: --build='make -B'");
    if (!options->build || !options->training_count)
        return error_note(
            error_new(ERROR_USAGE, "--%s is missing", options->build ? "train" : "build"),
            "for example: profmill pgo --build='make -B' --train='./bench small'");
    if (option_was_given(&group, "runs") && !options->measure)
        return error_new(ERROR_USAGE, "--runs needs --measure");
    if (options->runs < 2)
        return error_new(ERROR_USAGE, "--runs must be at least 2, to tell a gain from noise");
    if (strcmp(options->output, "-") == 0)
        return error_new(ERROR_USAGE, "-o must name a file, since the compiler reads the profile");
    return NULL;
}

static struct error *pgo(int argc, char **argv)
{
    AUTO(pgo_arguments)
    arguments = {.options = {.runs = 10,
                             .output = "default.profdata",
                             .on_step = print_step,
                             .warnings = &console_warnings}};
    TRY(parse(argc, argv, &arguments));
    AUTO(pgo_job) job = {0};
    struct error *const error = pgo_run(&job, &arguments.options);
    print_failed_output(job.failed_output.contents);
    if (!job.has_built)
        return error;
    AUTO(buffer) out = {0};
    const struct terminal terminal = terminal_of(STDOUT_FILENO);
    pgo_report(&job, &terminal, &out);
    struct error *const unwritten = file_replace_with_buffer("-", &out);
    if (error)
        error_free(unwritten);
    return error ?: unwritten;
}

int pgo_command(int argc, char **argv)
{
    return console_finish(pgo(argc, argv));
}
