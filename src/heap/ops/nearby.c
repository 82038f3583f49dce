#include "heap/ops/nearby.h"

#include "base/hash.h"

#include <glob.h>
#include <libgen.h>
#include <sys/stat.h>

enum {
    SEARCH_DEPTH = 3,    /* reaches target/release/app */
    SEARCH_LIMIT = 5000, /* files; a level that has more is the last */
};

static struct error *add_if_binary(struct binary_set *set, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(status.st_mode & S_IXUSR || strstr(path, ".so")))
        return NULL;
    struct error *const error = binary_set_add(set, path, &(struct warnings){0});
    if (!error)
        set->binaries.items[set->binaries.count - 1].named = false;
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    error_free(error);
    return NULL;
}

struct error *heap_programs_of_command(struct binary_set *programs, const char *const *command,
                                       const char *search_path)
{
    AUTO(buffer) path = {0};
    for (const char *const *word = command; *word; word++) {
        TRY(add_if_binary(programs, *word));
        for (struct span rest = span_of(search_path ?: ""), folder; rest.size; path.size = 0) {
            span_cut(&rest, ':', &folder);
            buffer_printf(&path, "%.*s/%s", (int)folder.size, folder.data, *word);
            TRY(buffer_check(&path));
            TRY(add_if_binary(programs, path.data));
        }
    }
    return NULL;
}

static struct error *search_folder(struct heap_nearby *nearby, const char *folder)
{
    size_t unused;
    if (map_find(&nearby->searched, hash_span(span_of(folder)), &unused))
        return NULL;
    TRY_ALLOC(map_add(&nearby->searched, hash_span(span_of(folder)), 0));
    AUTO(buffer) pattern = {0};
    for (const char *c = folder; *c; c++)
        buffer_printf(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    for (size_t depth = 0, seen = 0; depth < SEARCH_DEPTH && seen < SEARCH_LIMIT; depth++) {
        buffer_printf(&pattern, "/*");
        TRY(buffer_check(&pattern));
        CLEANUP(globfree) glob_t found = {0};
        TRY_ALLOC(glob(pattern.data, 0, NULL, &found) != GLOB_NOSPACE);
        for (size_t i = 0; i < MIN(found.gl_pathc, SEARCH_LIMIT); i++)
            TRY(add_if_binary(&nearby->binaries, found.gl_pathv[i]));
        seen += found.gl_pathc;
    }
    return NULL;
}

struct error *heap_nearby_search(struct heap_nearby *nearby, const char *profile_path)
{
    AUTO_FREE char *copy = strdup(profile_path);
    TRY_ALLOC(copy);
    TRY(search_folder(nearby, dirname(copy)));
    return search_folder(nearby, ".");
}

void heap_nearby_destroy(struct heap_nearby *nearby)
{
    binary_set_destroy(&nearby->binaries);
    map_destroy(&nearby->searched);
}
