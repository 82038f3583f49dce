/* The JSON of `llvm-cov export`, in the version that the coverage's rules choose. */
#pragma once

#include "base/error.h"
#include "coverage/model/coverage.h"

struct json_export_options {
    bool summary_only, skip_expansions, skip_functions;
};

/* `files` are sorted by path. The functions are all those of the coverage. */
MUST_CHECK struct error *json_export(const char *path, const struct coverage *coverage,
                                     const struct covered_file_list *files,
                                     const struct json_export_options *options);
