#include "cli/merge_inputs.h"

#include "cli/console.h"

#include <limits.h>

#define ARGS struct input_arguments
const struct option input_options[] = {
    {"input-files", "f",
     OPTION_LIST(ARGS, lists, "LIST",
                 "Read inputs from LIST, or with - from standard input: on each line FILE or "
                 "WEIGHT,FILE"),
     OPTION_EMPTY_IS_NONE},
    {"weighted-input", NULL,
     OPTION_LIST(ARGS, weighted, "WEIGHT,FILE", "Add FILE as if it were given WEIGHT times")},
    {"failure-mode", NULL,
     OPTION_CHOICE(ARGS, failure_mode, "any|all|warn",
                   "Fail if any input is bad (the default), only if all are, or never")},
    {"num-threads", "j", OPTION_NUMBER(ARGS, threads, "N", "Use N threads, not one for each CPU")},
    {"dump-input-file-list", NULL,
     OPTION_FLAG(ARGS, dump_list, "Print the inputs with their weights, and stop")},
    {0},
};

struct error *input_arguments_list(const struct input_arguments *arguments, struct inputs *inputs)
{
    inputs->warnings = &console_warnings;
    vector_for_each(path, &arguments->operands)
        TRY(inputs_add(inputs, span_of(*path), 1));
    vector_for_each(entry, &arguments->weighted)
        TRY(error_context(inputs_add_weighted(inputs, span_of(*entry)), "--weighted-input"));
    vector_for_each(list, &arguments->lists)
        TRY(inputs_add_list(inputs, *list));
    inputs_note_passed_output(inputs);
    if (inputs->files.count)
        return NULL;
    return error_note(error_new(ERROR_USAGE, "no input files specified"), "%s",
                      arguments->operands.count + arguments->lists.count
                          ? "the folders and lists given are empty; did the program run?"
                          : "name profiles, or folders that hold them; --help says more");
}

struct reading_options input_arguments_reading(const struct input_arguments *arguments)
{
    static char verb[] = "merging";
    return (struct reading_options){
        .threads = (unsigned)MIN(arguments->threads, UINT_MAX),
        .failure_mode = arguments->failure_mode,
        .warnings = &console_warnings,
        .progress = console_progress,
        .progress_context = verb,
    };
}

void input_arguments_destroy(struct input_arguments *arguments)
{
    vector_destroy(&arguments->operands);
    vector_destroy(&arguments->weighted);
    vector_destroy(&arguments->lists);
}
