#include "jobs/cov/layout.h"

#include "base/number.h"
#include "base/path.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static bool has_entry(struct span folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%.*s/%s", (int)folder.size, folder.data, name);
    return access(path, F_OK) == 0;
}

struct span enclosing_work_tree(struct span folder)
{
    struct span top = folder;
    while (top.size && !has_entry(top, ".git"))
        top = path_folder(top);
    return top.size ? top : folder;
}

/* Where toolchains and build systems keep code that is not the project's. */
static bool is_in_tool_folder(struct span path)
{
    static const char *const folders[] = {"/registry/src/", "/git/checkouts/", "/rustlib/",
                                          "/_deps/",        "/CMakeFiles/",    "/meson-private/"};
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (span_contains(path, span_of(folders[i])))
            return true;
    return false;
}

/* These two files mark cargo's target folder and a vendored crate. */
bool is_fetched(struct span root, struct span path)
{
    for (struct span folder = path_folder(path); folder.size >= root.size;
         folder = path_folder(folder))
        if (has_entry(folder, "CACHEDIR.TAG") || has_entry(folder, ".cargo-checksum.json"))
            return true;
    return is_in_tool_folder(span_from(path, root.size - 1));
}

bool is_of_toolchain(struct span path)
{
    return span_starts_with(path, SPAN("/usr/include/")) ||
           span_starts_with(path, SPAN("/usr/local/include/")) ||
           span_starts_with(path, SPAN("/usr/lib/")) || span_starts_with(path, SPAN("/rustc/")) ||
           is_in_tool_folder(path);
}

bool is_translation_unit(struct span path)
{
    static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm"};
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
        if (path_has_ending(path, endings[i]))
            return true;
    return false;
}
