/* The tracefiles of lcov. */
#pragma once

#include "base/buffer.h"
#include "coverage/ops/view.h"

struct lcov_options {
    bool summary_only, skip_functions, skip_branches;
    bool split_instantiations; /* list each one's function and branches, and not their sum */
};

/* Appends the "SF:" line. */
void lcov_start_record(struct buffer *out, const struct covered_file *file);

/* Appends the record of a file's view, from "SF:" to "end_of_record". */
MUST_CHECK struct error *lcov_write_record(struct buffer *out, const struct coverage *coverage,
                                           const struct view *view,
                                           const struct lcov_options *options);

/* Writes the records of `files` to `path`, on the coverage's threads. */
MUST_CHECK struct error *lcov_export(const char *path, const struct coverage *coverage,
                                     const struct covered_file_list *files,
                                     const struct lcov_options *options);
