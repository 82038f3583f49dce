/* The options that name a merge's inputs, and say how to read them. */
#pragma once

#include "cli/options.h"
#include "jobs/merge/reading.h"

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

/* Sends warnings and progress to the console. */
struct reading_options input_arguments_reading(const struct input_arguments *arguments);

void input_arguments_destroy(struct input_arguments *arguments);
