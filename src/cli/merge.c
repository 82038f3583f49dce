/* `profmill merge`: the options that all kinds of profile share, and the choice among the kinds. */
#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/merge_counts.h"
#include "cli/merge_heap.h"
#include "cli/merge_inputs.h"
#include "cli/merge_samples.h"

#include <inttypes.h>
#include <unistd.h>

enum merge_kind {
    MERGE_COUNTS,
    MERGE_SAMPLES,
};

enum merge_format {
    MERGE_FORMAT_DEFAULT,
    MERGE_FORMAT_BINARY,
    MERGE_FORMAT_EXTBINARY,
    MERGE_FORMAT_TEXT,
    MERGE_FORMAT_GCC,
};

struct merge_arguments {
    struct input_arguments inputs;
    const char *output;
    enum merge_kind kind;
    enum merge_format format;
    const char *function, *no_function, *remapping_file;
    struct string_list prefix_maps;
    bool salvage;
    struct count_arguments counts;
    struct heap_arguments heap;
    struct debug_options debug;
    struct merge_edits edits;
    struct sample_merge_options samples;
};

#define ARGS struct merge_arguments
static const struct option output_options[] = {
    {"output", "o",
     OPTION_STRING(ARGS, output, "FILE", "Write to FILE, or with - to standard output")},
    {"instr", NULL,
     OPTION_SELECT(ARGS, kind, MERGE_COUNTS, "The inputs are instrumentation profiles (default)")},
    {"sample", NULL, OPTION_SELECT(ARGS, kind, MERGE_SAMPLES, "The inputs are sample profiles")},
    {"text", NULL, OPTION_SELECT(ARGS, format, MERGE_FORMAT_TEXT, "Write text")},
    {"binary", NULL,
     OPTION_SELECT(ARGS, format, MERGE_FORMAT_BINARY,
                   "Write an indexed profile, or the plain binary format of samples")},
    {"extbinary", NULL,
     OPTION_SELECT(ARGS, format, MERGE_FORMAT_EXTBINARY,
                   "Write an indexed profile, or the extensible format of samples (default)")},
    {"gcc", NULL,
     OPTION_SELECT(ARGS, format, MERGE_FORMAT_GCC,
                   "GCC's format of samples, which can be read but, as in LLVM, not written")},
    {"function", NULL,
     OPTION_STRING(ARGS, function, "REGEX", "Keep only the functions whose names match")},
    {"no-function", NULL,
     OPTION_STRING(ARGS, no_function, "REGEX", "Leave out the functions whose names match")},
    {"remapping-file", "r",
     OPTION_STRING(ARGS, remapping_file, "FILE", "Rename functions: each line of FILE is OLD NEW"),
     OPTION_EMPTY_IS_NONE},
    {"prefix-map", NULL,
     OPTION_LIST(ARGS, prefix_maps, "OLD=NEW",
                 "Move static functions from the source folder OLD to NEW; may be repeated")},
    {"write-prev-version", NULL,
     OPTION_REFUSED("--llvm-version=N writes for the release that you need")},
    {0},
};

static const struct option salvage_options[] = {
    {"salvage", NULL,
     OPTION_FLAG(ARGS, salvage,
                 "Take the intact parts of truncated count profiles, and say which")},
    {0},
};

static void merge_arguments_destroy(struct merge_arguments *arguments)
{
    input_arguments_destroy(&arguments->inputs);
    debug_options_destroy(&arguments->debug);
    vector_destroy(&arguments->prefix_maps);
    vector_destroy(&arguments->heap.binaries);
    correlate_arguments_destroy(&arguments->counts.correlate);
}

static struct error *check_output(const struct merge_arguments *arguments)
{
    if (arguments->format == MERGE_FORMAT_TEXT || strcmp(arguments->output, "-") != 0 ||
        !isatty(STDOUT_FILENO))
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

static struct error *refuse_other_kinds(const struct merge_arguments *arguments,
                                        const struct option_group *groups)
{
    if (arguments->kind == MERGE_SAMPLES) {
        if (arguments->prefix_maps.count)
            return error_new(ERROR_USAGE, "--prefix-map does not apply to --sample");
        for (size_t group = GROUP_COUNTS; group < GROUP_SAMPLES; group++)
            TRY(option_group_refuse(&groups[group], "does not apply to --sample"));
        return NULL;
    }
    if (!arguments->edits.supplement_path)
        TRY(option_group_refuse(&groups[GROUP_SUPPLEMENT], "needs --supplement-instr-with-sample"));
    return option_group_refuse(&groups[GROUP_SAMPLES], "needs --sample");
}

static struct reading_options reading_of(const struct merge_arguments *arguments)
{
    struct reading_options reading = input_arguments_reading(&arguments->inputs);
    reading.offers_ways_out = true;
    return reading;
}

static struct error *run_sample_merge(const struct merge_arguments *arguments,
                                      const struct option_group *groups, struct inputs *inputs,
                                      const struct name_edits *names)
{
    static const enum sample_encoding encodings[] = {
        [MERGE_FORMAT_DEFAULT] = SAMPLE_EXTENSIBLE,
        [MERGE_FORMAT_EXTBINARY] = SAMPLE_EXTENSIBLE,
        [MERGE_FORMAT_BINARY] = SAMPLE_BINARY,
        [MERGE_FORMAT_TEXT] = SAMPLE_TEXT,
        [MERGE_FORMAT_GCC] = SAMPLE_GCC,
    };
    TRY(sample_arguments_apply(&groups[GROUP_SAMPLES], encodings[arguments->format]));
    TRY(check_output(arguments));
    const struct reading_options reading = reading_of(arguments);
    return merge_samples(inputs, &reading, names, &arguments->samples, arguments->output);
}

/* The job ends here, so that its memory is free again before the output is made. */
static struct error *add_up(const struct merge_arguments *arguments,
                            const struct merge_options *options, struct inputs *inputs,
                            struct merge_result *result)
{
    AUTO(merge_job) job = {0};
    TRY(merge_begin(&job, options));
    TRY(merge_add_inputs(&job, inputs));
    correlate_arguments_warn_unused(&arguments->counts.correlate, &arguments->debug, &job);
    return merge_finish(&job, result);
}

static struct error *run_count_merge(struct merge_arguments *arguments,
                                     const struct option_group *groups, struct inputs *inputs,
                                     const struct name_edits *names)
{
    if (arguments->format == MERGE_FORMAT_GCC)
        return error_new(ERROR_USAGE, "--gcc is a format of sample profiles");
    struct merge_output *const output = &arguments->counts.output;
    output->text = arguments->format == MERGE_FORMAT_TEXT;
    struct heap_load_options heap;
    struct merge_options options = {
        .reading = reading_of(arguments), .salvage = arguments->salvage, .heap = &heap};
    TRY(count_arguments_apply(&arguments->counts, &arguments->debug, &options));
    TRY(heap_arguments_apply(&groups[GROUP_HEAP], &heap, &arguments->edits, output));
    TRY(check_output(arguments));

    AUTO(merge_result) result = {0};
    TRY(add_up(arguments, &options, inputs, &result));
    heap_arguments_warn_unused(&groups[GROUP_HEAP], &result.heap.origin);
    TRY(merge_edit(&result, &arguments->edits, names, &console_warnings));
    return merge_write(&result, output, arguments->output, &console_warnings);
}

static struct error *merge(int argc, char **argv)
{
    AUTO(merge_arguments)
    arguments = {
        .output = "-",
        .counts = COUNT_ARGUMENT_DEFAULTS,
        .edits = MERGE_EDIT_DEFAULTS,
        .samples = SAMPLE_MERGE_DEFAULTS,
    };
    struct option_group groups[] = {
        [GROUP_INPUTS] = {"Inputs", input_options, &arguments.inputs, 0},
        [GROUP_OUTPUT] = {"Output", output_options, &arguments, 0},
        [GROUP_COUNTS] = {"Instrumentation profiles", count_options, &arguments.counts, 0},
        [GROUP_SALVAGE] = {"Damaged inputs", salvage_options, &arguments, 0},
        [GROUP_CORRELATE] = {"Lightweight profiles", merge_correlate_options,
                             &arguments.counts.correlate, 0},
        [GROUP_HEAP] = heap_option_group(&arguments.heap),
        [GROUP_DEBUG] = debug_option_group(&arguments.debug),
        [GROUP_SUPPLEMENT] = {"Correcting them with samples", supplement_options, &arguments.edits,
                              0},
        [GROUP_SAMPLES] = {"Sample profiles", sample_options, &arguments.samples, 0},
    };
    const struct command_line line = {
        "merge [OPTIONS] -o OUTPUT FILES_OR_FOLDERS...",
        "Adds profiles up into one that clang, rustc or llvm-cov can use. The inputs may\n"
        "be raw, indexed or text, and from any LLVM release. For example:\n\n"
        "  profmill merge -o app.profdata raw/\n"
        "  clang -O2 -fprofile-use=app.profdata app.c",
        groups, ARRAY_SIZE(groups), false};
    TRY(command_line_parse(&line, argc, argv, &arguments.inputs.operands));
    TRY(refuse_other_kinds(&arguments, groups));

    AUTO(inputs) inputs = {.output = arguments.output};
    TRY(input_arguments_list(&arguments.inputs, &inputs));
    if (arguments.inputs.dump_list)
        return dump_inputs(&inputs);
    AUTO(name_edits) names = {0};
    TRY(name_filter_compile(&names.filter, arguments.function, arguments.no_function));
    vector_for_each(text, &arguments.prefix_maps)
        TRY(prefix_map_add(&names.prefixes, *text));
    if (arguments.remapping_file)
        TRY(remapping_load(&names.remapping, arguments.remapping_file));
    if (arguments.kind == MERGE_SAMPLES)
        return run_sample_merge(&arguments, groups, &inputs, &names);
    return run_count_merge(&arguments, groups, &inputs, &names);
}

int merge_command(int argc, char **argv)
{
    return console_finish(merge(argc, argv));
}
