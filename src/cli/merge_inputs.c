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
     OPTION_CHOICE(ARGS, failure_mode, "warn|any|all",
                   "Fail never, if any input is bad (the default), or only if all are")},
    {"num-threads", "j", OPTION_NUMBER(ARGS, threads, "N", "Use N threads, not one for each CPU")},
    {"dump-input-file-list", NULL,
     OPTION_FLAG(ARGS, dump_list, "Print the inputs with their weights, and stop")},
    {0},
};

struct error *input_arguments_list(const struct input_arguments *arguments, struct inputs *inputs)
{
    vector_for_each(path, &arguments->operands)
        TRY(inputs_add(inputs, span_of(*path), 1));
    vector_for_each(entry, &arguments->weighted)
        TRY(error_context(inputs_add_weighted(inputs, span_of(*entry)), "--weighted-input"));
    vector_for_each(list, &arguments->lists)
        TRY(inputs_add_list(inputs, *list));
    if (inputs->files.count)
        return NULL;
    return error_note(error_new(ERROR_USAGE, "no input files specified"), "%s",
                      arguments->operands.count + arguments->lists.count
                          ? "the folders and lists given are empty; did the program run?"
                          : "name profiles, or folders that hold them; --help says more");
}

unsigned input_arguments_threads(const struct input_arguments *arguments)
{
    return (unsigned)MIN(arguments->threads, UINT_MAX);
}

struct tally {
    size_t total, bad, missing, empty;
};

static struct tally count_outcomes(const struct inputs *inputs)
{
    struct tally tally = {.total = inputs->files.count};
    vector_for_each(input, &inputs->files) {
        tally.bad += input->error != NULL;
        tally.missing += input->missing;
        tally.empty += input->empty;
    }
    return tally;
}

/* A path that does not exist is a slip of the caller's, not a profile gone bad. */
static bool must_fail(enum failure_mode mode, struct tally tally)
{
    return tally.missing || (mode == FAIL_IF_ANY && tally.bad) ||
           (mode == FAIL_IF_ALL && tally.bad == tally.total);
}

static void name_skipped(const struct inputs *inputs, const char *label)
{
    vector_for_each(input, &inputs->files) {
        if (input->error)
            console_print_error(label, input->error);
        else if (input->empty)
            warning(&console_warnings, "%s: empty file; was its process killed?", input->path);
    }
}

static struct error *explain_failure(struct tally tally)
{
    struct error *const error =
        error_new(ERROR_MALFORMED, "no profile can be merged: %zu of %zu input%s %s bad", tally.bad,
                  tally.total, plural(tally.total), tally.bad == 1 ? "is" : "are");
    const size_t fine = tally.total - tally.bad - tally.empty;
    if (tally.missing)
        return error_note(error, "correct or leave out the path%s that do%s not exist",
                          plural(tally.missing), tally.missing == 1 ? "es" : "");
    if (fine == 0)
        return error;
    return error_note(error, "%zu other input%s fine; --failure-mode=all merges %s", fine,
                      fine == 1 ? " is" : "s are", fine == 1 ? "it" : "them");
}

struct error *read_and_report(const struct input_arguments *arguments, struct inputs *inputs,
                              struct error *(*read)(void *, const struct input *, struct span),
                              void *context)
{
    const struct input_reader reader = {read, context, input_arguments_threads(arguments),
                                        console_progress, (char[]){"merging"}};
    struct error *const fatal = inputs_read(inputs, &reader);
    const struct tally tally = count_outcomes(inputs);
    const bool fails = fatal || must_fail(arguments->failure_mode, tally);
    name_skipped(inputs, fails ? "error" : "warning");
    if (fails)
        return fatal ? fatal : explain_failure(tally);
    if (tally.bad + tally.empty)
        console_note("skipped %zu of %zu input%s: %zu bad, %zu empty", tally.bad + tally.empty,
                     tally.total, plural(tally.total), tally.bad, tally.empty);
    return NULL;
}

void input_arguments_destroy(struct input_arguments *arguments)
{
    vector_destroy(&arguments->operands);
    vector_destroy(&arguments->weighted);
    vector_destroy(&arguments->lists);
}
