/* `profmill overlap`: the options, and the choice between count and sample profiles. */
#include "count/report/overlap.h"

#include "base/folder.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "output/terminal.h"
#include "sample/report/show.h"

enum overlap_kind {
    OVERLAP_COUNTS,
    OVERLAP_SAMPLES,
};

struct overlap_arguments {
    struct string_list operands;
    const char *output;
    enum overlap_kind kind;
    const char *function;
    uint64_t value_cutoff;
    bool context_sensitive;
    bool json;
    uint64_t similarity_cutoff;
};

#define ARGS struct overlap_arguments
static const struct option general_options[] = {
    {"output", "o", OPTION_STRING(ARGS, output, "FILE", "Write to FILE, not standard output")},
    {"instr", NULL,
     OPTION_SELECT(ARGS, kind, OVERLAP_COUNTS,
                   "The inputs are instrumentation profiles (default)")},
    {"sample", NULL, OPTION_SELECT(ARGS, kind, OVERLAP_SAMPLES, "The inputs are sample profiles")},
    {"json", NULL, OPTION_FLAG(ARGS, json, "Print JSON")},
    {"function", NULL,
     OPTION_STRING(ARGS, function, "TEXT", "Also score each function whose name contains TEXT")},
    {"value-cutoff", NULL,
     OPTION_NUMBER(ARGS, value_cutoff, "N",
                   "Also score each function that has a count of at least N in TEST")},
    {0},
};

static const struct option count_options[] = {
    {"cs", NULL,
     OPTION_FLAG(ARGS, context_sensitive, "Compare the context-sensitive counts instead")},
    {0},
};

static const struct option sample_options[] = {
    {"similarity-cutoff", NULL,
     OPTION_NUMBER(ARGS, similarity_cutoff, "N",
                   "Also score each function that is less than N millionths alike")},
    {0},
};

static void overlap_arguments_destroy(struct overlap_arguments *arguments)
{
    vector_destroy(&arguments->operands);
}

static struct error *overlap_counts(const struct overlap_arguments *arguments, struct buffer *out)
{
    const char *const base = arguments->operands.items[0];
    const char *const test = arguments->operands.items[1];
    const struct overlap_options options = {arguments->context_sensitive, arguments->value_cutoff,
                                            span_of(arguments->function ?: "")};
    AUTO(overlap) overlap = {0};
    TRY(overlap_compute(&overlap, base, test, &options));
    const bool base_is_ir = overlap.base.variant & VARIANT_IR;
    if (arguments->context_sensitive && !(base_is_ir && overlap.test.variant & VARIANT_IR))
        TRY(console_refuse_or_ignore(
            error_new(ERROR_USAGE, "%s: --cs needs an IR profile, but this is a front-end one",
                      base_is_ir ? test : base)));
    if (arguments->json)
        overlap_write_json(&overlap, out);
    else
        overlap_report(&overlap, base, test, out);
    return NULL;
}

static struct error *overlap_samples(const struct overlap_arguments *arguments, struct buffer *out)
{
    const char *const *const paths = arguments->operands.items;
    const struct sample_overlap_options options = {
        arguments->value_cutoff, arguments->similarity_cutoff, arguments->function};
    AUTO(sample_file) base = {0};
    AUTO(sample_file) test = {0};
    AUTO(sample_overlap) overlap = {0};
    TRY(sample_file_load(&base, paths[SAMPLE_BASE], &console_warnings));
    TRY(sample_file_load(&test, paths[SAMPLE_TEST], &console_warnings));
    TRY(sample_overlap_measure((struct sample_file *[]){&base, &test}, &options, &overlap));
    if (arguments->json)
        return sample_write_overlap_json(&overlap, out);
    return sample_show_overlap(&overlap, paths, out);
}

static struct error *run(int argc, char **argv)
{
    AUTO(overlap_arguments) arguments = {.output = "-", .value_cutoff = UINT64_MAX};
    struct option_group groups[] = {
        {"General", general_options, &arguments, 0},
        {"Instrumentation profiles", count_options, &arguments, 0},
        {"Sample profiles", sample_options, &arguments, 0},
    };
    const struct command_line line = {
        "overlap [OPTIONS] BASE TEST",
        "Measures how alike two profiles are: 100% if their counts are in proportion, 0%\n"
        "if no code ran in both. For example:\n\n"
        "  profmill overlap training.profdata production.profdata",
        groups, ARRAY_SIZE(groups), false};
    TRY(command_line_parse(&line, argc, argv, &arguments.operands));
    if (arguments.operands.count != 2)
        return error_new(ERROR_USAGE, "overlap takes two profiles, but was given %zu",
                         arguments.operands.count);
    vector_for_each(path, &arguments.operands)
        TRY(check_spares_input(arguments.output, *path));
    const bool of_samples = arguments.kind == OVERLAP_SAMPLES;
    TRY(of_samples ? option_group_refuse(&groups[1], "does not apply to --sample")
                   : option_group_refuse(&groups[2], "needs --sample"));
    AUTO(buffer) out = {0};
    TRY(of_samples ? overlap_samples(&arguments, &out) : overlap_counts(&arguments, &out));
    return terminal_write_plain(arguments.output, &out);
}

int overlap_command(int argc, char **argv)
{
    return console_finish(run(argc, argv));
}
