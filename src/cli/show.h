/* What `show` hands to the part that deals with one kind of profile. */
#pragma once

#include "base/buffer.h"
#include "cli/debug_options.h"

enum show_format {
    SHOW_FORMAT_TEXT,
    SHOW_FORMAT_JSON,
    SHOW_FORMAT_YAML,
};

struct show_job {
    const char *path;
    enum show_format format;
    bool all_functions;
    const char *function; /* or NULL */
    bool detailed_summary;
    bool hot_functions;
    uint64_t top;
    struct debug_options debug;
    struct buffer out;
};
