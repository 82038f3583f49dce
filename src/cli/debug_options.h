/* The options that say where to look for debug files, for every command that opens binaries. */
#pragma once

#include "cli/options.h"
#include "object/debug_search.h"

struct debug_options {
    struct string_list folders;
    bool debuginfod;
};

struct option_group debug_option_group(struct debug_options *options);

/* Valid as long as `options` is. */
struct debug_search debug_options_search(const struct debug_options *options);

/* Only the inputs can show that these were not needed, so it is a warning and no refusal. */
void debug_options_warn_unused(const struct debug_options *options, const char *reason);

void debug_options_destroy(struct debug_options *options);
