#include "count/report/top.h"

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/merge_inputs.h"
#include "count/ops/merger.h"

#include <unistd.h>

#define ARGS struct top_options
static const struct option top_option_table[] = {
    {"topn", "n", OPTION_NUMBER(ARGS, limit, "N", "List N functions (default 20; 0 for all)")},
    {"showcs", NULL,
     OPTION_FLAG(ARGS, context_sensitive, "Rank by the context-sensitive counts instead")},
    {"json", NULL, OPTION_FLAG(ARGS, json, "Print JSON")},
    {0},
};

static struct error *add_input(void *merger, const struct input *input, struct span contents)
{
    return merger_add(merger, contents, input->weight, input->path);
}

/* Even one raw file needs this: it may hold a function several times. */
static struct error *add_up(const struct input_arguments *arguments, struct profile *profile)
{
    AUTO(inputs) inputs = {0};
    TRY(input_arguments_list(arguments, &inputs));
    AUTO_MERGER merger = NULL;
    TRY(merger_create(&(struct merger_options)MERGER_DEFAULTS, &merger));
    const struct input_reader reader = {.read = add_input, .context = merger};
    TRY(inputs_read(&inputs, &reader));
    bool has_profile = false;
    vector_for_each(input, &inputs.files) {
        TRY(TAKE(input->error));
        if (input->empty)
            warning(&console_warnings, "%s: empty file; was its process killed?", input->path);
        has_profile |= !input->empty;
    }
    if (!has_profile)
        return error_new(ERROR_TRUNCATED, "nothing to rank: every input is empty");
    return merger_finish(merger, profile, &console_warnings);
}

static struct error *top(int argc, char **argv)
{
    struct top_options options = {.limit = 20, .terminal = terminal_of(STDOUT_FILENO)};
    struct option_group group = {"Options", top_option_table, &options, 0};
    const struct command_line line = {
        "top [OPTIONS] FILES_OR_FOLDERS...",
        "Lists the hottest functions of a count profile, by the sum of their counters, and\n"
        "the main targets of their indirect calls. Several inputs are added up.",
        &group, 1, false};
    AUTO(input_arguments) arguments = {0};
    TRY(command_line_parse(&line, argc, argv, &arguments.operands));
    AUTO(profile) profile = {0};
    TRY(add_up(&arguments, &profile));
    if (profile.variant & VARIANT_HEAP && profile.functions.count == 0)
        return error_note(error_new(ERROR_USAGE, "this is a heap profile, without counts"),
                          "'profmill heap report' ranks its allocation sites");
    if (options.context_sensitive && !(profile.variant & VARIANT_CONTEXT_SENSITIVE))
        return error_new(ERROR_USAGE, "--showcs needs a profile from -fcs-profile-generate");
    AUTO(buffer) out = {0};
    TRY(report_top(&profile, &options, &out));
    return file_replace_with_buffer("-", &out);
}

int top_command(int argc, char **argv)
{
    return console_finish(top(argc, argv));
}
