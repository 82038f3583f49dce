/* Reads the inputs of a merge of any kind, and reports on those that were no good. */
#pragma once

#include "base/warn.h"
#include "common/inputs.h"

enum failure_mode {
    FAIL_IF_ANY,
    FAIL_IF_ALL,
    FAIL_NEVER,
};

struct reading_options {
    unsigned threads; /* 0 for one on each CPU */
    enum failure_mode failure_mode;
    bool offers_ways_out; /* the command has --failure-mode and --salvage, so notes may name them */
    const struct warnings *warnings;

    /* Optional, as in struct input_reader. */
    void (*progress)(void *context, size_t done, size_t total);
    void *progress_context;
};

/*
 * Passes each file to `read`, on the terms of struct input_reader. Then it names the files that
 * were bad or empty, and fails if the failure mode says so.
 */
MUST_CHECK struct error *read_and_report(
    const struct reading_options *options, struct inputs *inputs,
    struct error *(*read)(void *context, const struct input *input, struct span contents),
    void *context);
