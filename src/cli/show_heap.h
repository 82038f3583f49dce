/* `show --memory`. */
#pragma once

#include "cli/show.h"

struct show_heap_arguments {
    struct string_list binaries;
};

extern const struct option show_heap_options[];

/* The listing can be huge, so it goes straight to `output` and not to the job's buffer. */
MUST_CHECK struct error *show_heap(const struct show_job *job,
                                   const struct show_heap_arguments *arguments, const char *output);
