/* What `merge` hands to the part that deals with one kind of profile. */
#pragma once

#include "cli/debug_options.h"
#include "cli/merge_inputs.h"
#include "common/name_filter.h"
#include "common/remapping.h"

enum merge_format {
    MERGE_FORMAT_DEFAULT,
    MERGE_FORMAT_BINARY,
    MERGE_FORMAT_EXTBINARY,
    MERGE_FORMAT_TEXT,
    MERGE_FORMAT_GCC,
};

struct merge_job {
    struct input_arguments arguments;
    struct inputs inputs;
    const char *output;
    enum merge_format format;
    struct name_filter filter;
    struct remapping remapping;
    struct debug_options debug;
};

/* Refuses to print a binary format to a terminal. */
MUST_CHECK struct error *merge_job_check_output(const struct merge_job *job, bool is_binary);
