/* Runs a tool to its end: a compiler, a build, git. */
#pragma once

#include "base/error.h"

/* Descriptors for the standard streams of the new process. */
struct process_streams {
    int input, output, errors;
};

#define PROCESS_OWN_STREAMS ((struct process_streams){0, 1, 2})

/*
 * `argv` ends in NULL, and `*status` is as a shell has it: 128 + N after signal N. A signal that
 * asks us to stop is passed on, and becomes an error once the process has ended, so that the caller
 * still cleans up.
 */
MUST_CHECK struct error *process_run(const char *const *argv, struct process_streams streams,
                                     int *status);

/* The error for a user's command that has ended with a status other than 0. */
MUST_CHECK struct error *process_check_status(const char *command, int status);

/* Runs a user's command with sh, and fails if it does. */
MUST_CHECK struct error *process_run_shell(const char *command, struct process_streams streams);

enum process_capture {
    CAPTURE_OUTPUT = 1,
    CAPTURE_ERRORS = 2,
};

/*
 * Runs it with no input, and gives what it printed on the `streams` as a string, which the caller
 * frees. Another stream is discarded. `status` may be NULL.
 */
MUST_CHECK struct error *process_capture(const char *const *argv, unsigned streams, char **text,
                                         int *status);

/* For a descriptor that is -1 until it is opened: CLEANUP(close_descriptor) int log = -1; */
void close_descriptor(const int *descriptor);
