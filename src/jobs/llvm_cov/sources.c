#include "jobs/llvm_cov/sources.h"

#include "base/hash.h"
#include "base/path.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each is empty or ends in a slash. */
struct path_equivalence {
    struct span from, to;
};

static struct error *keep_folder(struct source_choice *choice, struct span folder,
                                 struct span *kept)
{
    AUTO(buffer) path = {0};
    path_join(&path, SPAN(""), folder);
    if (path.size && path.data[path.size - 1] != '/')
        buffer_char(&path, '/');
    TRY(buffer_check(&path));
    *kept = arena_copy_span(&choice->arena, buffer_contents(&path));
    TRY_ALLOC(kept->data);
    return NULL;
}

struct error *source_choice_add_equivalence(struct source_choice *choice, const char *argument)
{
    struct span to = span_of(argument), from;
    if (!span_cut(&to, ',', &from) || !from.size || !to.size)
        return error_new(ERROR_USAGE, "--path-equivalence takes FROM,TO, not '%s'", argument);
    struct path_equivalence equivalence;
    TRY(keep_folder(choice, from, &equivalence.from));
    TRY(keep_folder(choice, to, &equivalence.to));
    TRY_ALLOC(vector_push(&choice->equivalences, equivalence));
    return NULL;
}

/* The working directory as the shell names it, which is also what compilers record. */
static struct error *make_absolute(struct buffer *out, struct span path)
{
    const bool is_absolute = span_starts_with(path, SPAN("/"));
    AUTO_FREE char *folder = is_absolute ? NULL : get_current_dir_name();
    if (!is_absolute && !folder)
        return error_system(errno, "the working directory");
    path_join(out, span_of(folder ? folder : ""), path);
    return buffer_check(out);
}

static struct error *add_file(struct source_choice *choice, const char *path)
{
    AUTO(buffer) absolute = {0};
    TRY(make_absolute(&absolute, span_of(path)));
    if (pattern_list_matches(&choice->ignored, buffer_contents(&absolute)))
        return NULL;
    const struct span kept = arena_copy_span(&choice->arena, buffer_contents(&absolute));
    TRY_ALLOC(kept.data && vector_push(&choice->paths, kept));
    return NULL;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct error *add_folder(struct source_choice *choice, const char *folder, bool by_name)
{
    char *const roots[] = {(char *)folder, NULL};
    FTS *const walk = fts_open(roots, FTS_LOGICAL, by_name ? compare_names : NULL);
    if (!walk)
        return error_system(errno, "%s", folder);
    struct error *error = NULL;
    for (const FTSENT *entry; !error && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            error = add_file(choice, entry->fts_path);
    fts_close(walk);
    return error;
}

struct error *source_choice_add(struct source_choice *choice, const char *argument, bool by_name,
                                const struct warnings *warnings)
{
    struct stat status;
    if (stat(argument, &status) == 0)
        return S_ISDIR(status.st_mode) ? add_folder(choice, argument, by_name)
                                       : add_file(choice, argument);
    if (choice->equivalences.count)
        return add_file(choice, argument);
    warning(warnings, "%s: Source file doesn't exist, proceeded by ignoring it.", argument);
    return NULL;
}

static struct error *set_local_path(const struct source_choice *choice, struct coverage *coverage,
                                    struct covered_file *file)
{
    AUTO(buffer) recorded = {0}, local = {0};
    path_join(&recorded, SPAN(""), file->path);
    TRY(buffer_check(&recorded));
    vector_for_each(equivalence, &choice->equivalences) {
        if (!span_starts_with(buffer_contents(&recorded), equivalence->from))
            continue;
        buffer_span(&local, equivalence->to);
        buffer_span(&local, span_from(buffer_contents(&recorded), equivalence->from.size));
        TRY(buffer_check(&local));
        TRY_ALLOC(file->local_path =
                      arena_copy_span(&coverage->arena, buffer_contents(&local)).data);
        break;
    }
    return NULL;
}

/* LLVM compares source arguments with local paths as they are spelled, and we as absolute ones. */
static struct error *index_local_paths(const struct coverage *coverage, struct map *index)
{
    AUTO(buffer) path = {0};
    for (size_t i = 0; i < coverage->files.count; i++) {
        struct span local = span_of(coverage->files.items[i]->local_path);
        if (!coverage->rules.as_llvm) {
            TRY(make_absolute(&path, local));
            local = buffer_contents(&path);
        }
        TRY_ALLOC(map_add(index, hash_span(local), i));
    }
    return NULL;
}

static struct error *add_named(const struct coverage *coverage, struct covered_file *file,
                               struct map *listed, struct covered_file_list *named)
{
    size_t unused;
    if (!file || !file->instantiations.count || file->is_dropped ||
        (!coverage->rules.as_llvm && map_find(listed, (uintptr_t)file, &unused)))
        return NULL;
    TRY_ALLOC(map_add(listed, (uintptr_t)file, 0) && vector_push(named, file));
    return NULL;
}

struct error *source_choice_apply(const struct source_choice *choice, struct coverage *coverage,
                                  struct covered_file_list *named)
{
    for (size_t i = 0; choice->equivalences.count && i < coverage->all_files.count; i++)
        TRY(set_local_path(choice, coverage, coverage->all_files.items[i]));
    if (!choice->paths.count)
        return NULL;
    AUTO(map) by_local_path = {0}, listed = {0};
    TRY(index_local_paths(coverage, &by_local_path));
    vector_for_each(path, &choice->paths) {
        struct map_search search = map_search(&by_local_path, hash_span(*path));
        bool is_local = false;
        for (size_t place; map_next(&search, &place); is_local = true)
            TRY(add_named(coverage, coverage->files.items[place], &listed, named));
        if (!is_local)
            TRY(add_named(coverage, coverage_find_file(coverage, *path), &listed, named));
    }
    return NULL;
}

struct error *source_choice_list_all(const struct source_choice *choice,
                                     const struct coverage *coverage,
                                     struct covered_file_list *files)
{
    vector_for_each(file, &coverage->files)
        if (!pattern_list_matches(&choice->ignored, (*file)->path))
            TRY_ALLOC(vector_push(files, *file));
    return NULL;
}

void source_choice_destroy(struct source_choice *choice)
{
    pattern_list_destroy(&choice->ignored);
    vector_destroy(&choice->equivalences);
    vector_destroy(&choice->paths);
    arena_destroy(&choice->arena);
}
