#include "jobs/run/continuous.h"

#include "object/symbol_table.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static bool open_instrumented(struct object_file *file, const char *path)
{
    if (access(path, X_OK) == 0)
        error_free(object_file_open(file, path));
    if (file->format == OBJECT_ELF && object_file_section(file, SECTION_COUNTERS).size > 0)
        return true;
    object_file_destroy(file);
    return false;
}

static bool open_in_path(struct object_file *file, const char *name)
{
    struct span rest = span_of(getenv("PATH") ?: ""), folder;
    while (rest.size > 0) {
        span_cut(&rest, ':', &folder);
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%.*s/%s", SPAN_ARGS(folder), name);
        if (access(path, X_OK) == 0)
            return open_instrumented(file, path);
    }
    return false;
}

/* The program may stand behind others, as in `timeout 60 ./server`. */
bool names_continuous_mode(const char *const *argv)
{
    AUTO(object_file) program = {0};
    bool found = !strchr(argv[0], '/') && open_in_path(&program, argv[0]);
    for (; !found && *argv; argv++)
        found = strchr(*argv, '/') && open_instrumented(&program, *argv);
    return found && !symbol_contents(&program, "pmrt_counting").data &&
           span_contains(symbol_contents(&program, "__llvm_profile_filename"), SPAN("%c"));
}
