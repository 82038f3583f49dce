#include "cli/debug_options.h"

#include "cli/console.h"

static const struct option debug_option_table[] = {
    {"debug-file-directory", NULL,
     OPTION_LIST(struct debug_options, folders, "FOLDER",
                 "Look for binaries and debug files in FOLDER/.build-id")},
    {"debuginfod", NULL,
     OPTION_FLAG(struct debug_options, debuginfod,
                 "Fetch binaries and debug files from the servers in $DEBUGINFOD_URLS")},
    {0},
};

struct option_group debug_option_group(struct debug_options *options)
{
    return (struct option_group){"Finding debug files", debug_option_table, options, 0};
}

struct debug_search debug_options_search(const struct debug_options *options)
{
    return (struct debug_search){options->folders.items, options->folders.count,
                                 options->debuginfod};
}

void debug_options_warn_unused(const struct debug_options *options, const char *reason)
{
    console_warn_unused(options->folders.count, "debug-file-directory", reason);
    console_warn_unused(options->debuginfod, "debuginfod", reason);
}

void debug_options_destroy(struct debug_options *options)
{
    vector_destroy(&options->folders);
}
