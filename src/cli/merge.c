/* `profmill merge`: the options that all kinds of profile share, and the choice among the kinds. */
#include "cli/merge.h"

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/merge_counts.h"

#include <inttypes.h>
#include <unistd.h>

enum merge_kind {
    MERGE_COUNTS,
    MERGE_SAMPLES,
};

struct merge_arguments {
    struct merge_job job;
    enum merge_kind kind;
    const char *function, *no_function, *remapping_file;
    struct count_arguments counts;
    struct sample_arguments samples;
};

#define ARGS struct merge_arguments
static const struct option output_options[] = {
    {"output", "o",
     OPTION_STRING(ARGS, job.output, "FILE", "Write to FILE, or with - to standard output")},
    {"instr", NULL,
     OPTION_SELECT(ARGS, kind, MERGE_COUNTS, "The inputs are instrumentation profiles (default)")},
    {"sample", NULL, OPTION_SELECT(ARGS, kind, MERGE_SAMPLES, "The inputs are sample profiles")},
    {"text", NULL, OPTION_SELECT(ARGS, job.format, MERGE_FORMAT_TEXT, "Write text")},
    {"binary", NULL,
     OPTION_SELECT(ARGS, job.format, MERGE_FORMAT_BINARY,
                   "Write an indexed profile, or the plain binary format of samples")},
    {"extbinary", NULL,
     OPTION_SELECT(ARGS, job.format, MERGE_FORMAT_EXTBINARY,
                   "Write an indexed profile, or the extensible format of samples (default)")},
    {"gcc", NULL,
     OPTION_SELECT(ARGS, job.format, MERGE_FORMAT_GCC,
                   "GCC's format of samples, which can be read but, as in LLVM, not written")},
    {"function", NULL,
     OPTION_STRING(ARGS, function, "REGEX", "Keep only the functions whose names match")},
    {"no-function", NULL,
     OPTION_STRING(ARGS, no_function, "REGEX", "Leave out the functions whose names match")},
    {"remapping-file", "r",
     OPTION_STRING(ARGS, remapping_file, "FILE", "Rename functions: each line of FILE is OLD NEW"),
     OPTION_EMPTY_IS_NONE},
    {"write-prev-version", NULL,
     OPTION_REFUSED("--llvm-version=N writes for the release that you need")},
    {0},
};

static void merge_arguments_destroy(struct merge_arguments *arguments)
{
    struct merge_job *const job = &arguments->job;
    input_arguments_destroy(&job->arguments);
    inputs_destroy(&job->inputs);
    name_filter_destroy(&job->filter);
    remapping_destroy(&job->remapping);
    debug_options_destroy(&job->debug);
    vector_destroy(&arguments->counts.heap.binaries);
    correlate_arguments_destroy(&arguments->counts.correlate);
}

struct error *merge_job_check_output(const struct merge_job *job, bool is_binary)
{
    if (!is_binary || strcmp(job->output, "-") != 0 || !isatty(STDOUT_FILENO))
        return NULL;
    return error_note(error_new(ERROR_USAGE, "will not write a binary profile to a terminal"),
                      "name a file with -o, or pass --text");
}

static struct error *dump_inputs(const struct inputs *inputs)
{
    AUTO(buffer) out = {0};
    vector_for_each(input, &inputs->files)
        buffer_printf(&out, "%" PRIu64 ",%s\n", input->weight, input->path);
    return file_replace_with_buffer("-", &out);
}

enum {
    GROUP_INPUTS,
    GROUP_OUTPUT,
    GROUP_COUNTS,
    GROUP_SALVAGE,
    GROUP_CORRELATE,
    GROUP_HEAP,
    GROUP_DEBUG,
    GROUP_SUPPLEMENT,
    GROUP_SAMPLES,
};

static struct error *refuse_idle_options(const struct merge_arguments *arguments,
                                         const struct option_group *groups)
{
    if (arguments->kind == MERGE_SAMPLES) {
        for (size_t group = GROUP_COUNTS; group < GROUP_SAMPLES; group++)
            TRY(option_group_refuse(&groups[group], "does not apply to --sample"));
        return NULL;
    }
    if (!arguments->counts.supplement.path)
        TRY(option_group_refuse(&groups[GROUP_SUPPLEMENT], "needs --supplement-instr-with-sample"));
    return option_group_refuse(&groups[GROUP_SAMPLES], "needs --sample");
}

static struct error *merge(int argc, char **argv)
{
    AUTO(merge_arguments)
    arguments = {
        .job = {.output = "-", .arguments.failure_mode = FAIL_IF_ANY},
        .counts.merger = MERGER_DEFAULTS,
        .counts.correlate = CORRELATE_DEFAULTS,
        .counts.supplement = SUPPLEMENT_ARGUMENT_DEFAULTS,
        .samples = SAMPLE_ARGUMENT_DEFAULTS,
    };
    struct merge_job *const job = &arguments.job;
    struct option_group groups[] = {
        [GROUP_INPUTS] = {"Inputs", input_options, &job->arguments, 0},
        [GROUP_OUTPUT] = {"Output", output_options, &arguments, 0},
        [GROUP_COUNTS] = {"Instrumentation profiles", count_options, &arguments.counts, 0},
        [GROUP_SALVAGE] = {"Damaged inputs", salvage_options, &arguments.counts, 0},
        [GROUP_CORRELATE] = {"Lightweight profiles", merge_correlate_options,
                             &arguments.counts.correlate, 0},
        [GROUP_HEAP] = heap_option_group(&arguments.counts.heap),
        [GROUP_DEBUG] = debug_option_group(&job->debug),
        [GROUP_SUPPLEMENT] = {"Correcting them with samples", supplement_options,
                              &arguments.counts.supplement, 0},
        [GROUP_SAMPLES] = {"Sample profiles", sample_options, &arguments.samples, 0},
    };
    const struct command_line line = {
        "merge [OPTIONS] -o OUTPUT FILES_OR_FOLDERS...",
        "Adds profiles up into one that clang, rustc or llvm-cov can use. The inputs may\n"
        "be raw, indexed or text, and from any LLVM release. For example:\n\n"
        "  profmill merge -o app.profdata raw/\n"
        "  clang -O2 -fprofile-use=app.profdata app.c",
        groups, ARRAY_SIZE(groups), false};
    TRY(command_line_parse(&line, argc, argv, &job->arguments.operands));
    TRY(refuse_idle_options(&arguments, groups));

    TRY(input_arguments_list(&job->arguments, &job->inputs));
    if (job->arguments.dump_list)
        return dump_inputs(&job->inputs);
    TRY(name_filter_compile(&job->filter, arguments.function, arguments.no_function));
    if (arguments.remapping_file)
        TRY(remapping_load(&job->remapping, arguments.remapping_file));
    if (arguments.kind == MERGE_SAMPLES)
        return merge_samples(job, &groups[GROUP_SAMPLES]);
    return merge_counts(job, &arguments.counts, &groups[GROUP_HEAP]);
}

int merge_command(int argc, char **argv)
{
    return console_finish(merge(argc, argv));
}
