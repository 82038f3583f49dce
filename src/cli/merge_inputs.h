/* The options that name a merge's inputs, and the report on those that were no good. */
#pragma once

#include "cli/options.h"
#include "common/inputs.h"

enum failure_mode {
    FAIL_NEVER,
    FAIL_IF_ANY,
    FAIL_IF_ALL,
};

struct input_arguments {
    struct string_list operands;
    struct string_list weighted;
    struct string_list lists;
    enum failure_mode failure_mode;
    uint64_t threads;
    bool dump_list;
};

extern const struct option input_options[];

/* Fails if they name no file at all. */
MUST_CHECK struct error *input_arguments_list(const struct input_arguments *arguments,
                                              struct inputs *inputs);

/* The number of threads asked for, or 0. */
unsigned input_arguments_threads(const struct input_arguments *arguments);

/*
 * Passes each file to `read` (see common/inputs.h), showing progress. Then names the files that
 * were bad or empty, and fails if the failure mode says so.
 */
MUST_CHECK struct error *read_and_report(
    const struct input_arguments *arguments, struct inputs *inputs,
    struct error *(*read)(void *context, const struct input *input, struct span contents),
    void *context);

void input_arguments_destroy(struct input_arguments *arguments);
