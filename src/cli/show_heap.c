#include "cli/show_heap.h"

#include "cli/console.h"
#include "heap/report/show.h"

const struct option show_heap_options[] = {
    {"profiled-binary", NULL,
     OPTION_LIST(struct show_heap_arguments, binaries, "PATH",
                 "A program or shared library behind a raw heap profile, or a folder of them; may "
                 "be repeated"),
     OPTION_EMPTY_IS_NONE},
    {0},
};

struct error *show_heap(const struct show_job *job, const struct show_heap_arguments *arguments,
                        const char *output)
{
    if (job->format == SHOW_FORMAT_JSON)
        return error_note(error_new(ERROR_USAGE, "show --memory prints YAML, not JSON"),
                          "'profmill heap report --json' prints JSON");
    const struct heap_load_options options = {
        .binaries = arguments->binaries.items,
        .binary_count = arguments->binaries.count,
        .search = debug_options_search(&job->debug),
        .warnings = &console_warnings,
    };
    return heap_show(job->path, &options, output);
}
