#include "jobs/merge/reading.h"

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

static void name_skipped(const struct inputs *inputs, const struct warnings *warnings, bool fails)
{
    vector_for_each(input, &inputs->files) {
        if (input->error)
            warning_bad_input(warnings, input->error, fails);
        else if (input->empty)
            warning(warnings, "%s: empty file; was its process killed?", input->path);
    }
}

static struct error *explain_failure(struct tally tally, bool offers_ways_out)
{
    struct error *const error =
        error_new(ERROR_MALFORMED, "no profile can be merged: %zu of %zu input%s %s bad", tally.bad,
                  tally.total, plural(tally.total), tally.bad == 1 ? "is" : "are");
    const size_t fine = tally.total - tally.bad - tally.empty;
    if (tally.missing)
        return error_note(error, "correct or leave out the path%s that do%s not exist",
                          plural(tally.missing), tally.missing == 1 ? "es" : "");
    if (fine == 0 || !offers_ways_out)
        return error;
    return error_note(error, "%zu other input%s fine; --failure-mode=all merges %s", fine,
                      fine == 1 ? " is" : "s are", fine == 1 ? "it" : "them");
}

struct error *read_and_report(const struct reading_options *options, struct inputs *inputs,
                              struct error *(*read)(void *, const struct input *, struct span),
                              void *context)
{
    const struct input_reader reader = {read, context, options->threads, options->progress,
                                        options->progress_context};
    struct error *const fatal = inputs_read(inputs, &reader);
    const struct tally tally = count_outcomes(inputs);
    const bool fails = fatal || must_fail(options->failure_mode, tally);
    name_skipped(inputs, options->warnings, fails);
    if (fails)
        return fatal ? fatal : explain_failure(tally, options->offers_ways_out);
    if (tally.bad + tally.empty)
        warning_note(options->warnings, "skipped %zu of %zu input%s: %zu bad, %zu empty",
                     tally.bad + tally.empty, tally.total, plural(tally.total), tally.bad,
                     tally.empty);
    return NULL;
}
