#include "jobs/cov/scope.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/path.h"
#include "coverage/ops/checkout.h"
#include "jobs/cov/layout.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Both folders end in a slash. */
struct equivalence {
    struct span from, to;
};

struct recorded_path {
    struct span recorded;
    struct span shown;
    bool is_in_project, counts;
    size_t last_input; /* that named it, plus 1 */
};

struct input_paths {
    bool has_project_file;
    VECTOR(struct span) others; /* that may be of another checkout */
};

/* A copy of the path, with a slash at its end. Its `data` is NULL when memory runs out. */
static struct span folder_prefix(struct scope *scope, struct span base, struct span folder)
{
    AUTO(buffer) path = {0};
    path_join(&path, base, folder);
    if (path.size && path.data[path.size - 1] != '/')
        buffer_char(&path, '/');
    return path.failed ? (struct span){0} : arena_copy_span(&scope->arena, buffer_contents(&path));
}

static struct error *find_root(struct scope *scope, const char *given)
{
    AUTO_FREE char *real = realpath(given ?: ".", NULL);
    if (!real || !is_folder(real))
        return error_system(real ? ENOTDIR : errno, "%s", given ?: "the current folder");
    const struct span root = given ? span_of(real) : enclosing_work_tree(span_of(real));
    scope->root_is_guess = !given;
    scope->root = arena_copy_span(&scope->arena, root).data;
    scope->root_prefix = folder_prefix(scope, SPAN(""), root);
    TRY_ALLOC(scope->root && scope->root_prefix.data);
    return NULL;
}

static struct error *compile_globs(struct scope *scope, struct text_list texts,
                                   struct glob_vector *globs)
{
    for (size_t i = 0; i < texts.count; i++) {
        struct glob glob;
        TRY(glob_compile(&glob, texts.items[i], scope->root_prefix, &scope->arena));
        TRY_ALLOC(vector_push(globs, glob));
    }
    return NULL;
}

static struct error *add_equivalence(struct scope *scope, const char *text)
{
    struct span to = span_of(text), from;
    if (!span_cut(&to, ',', &from) || from.size == 0 || to.size == 0)
        return error_new(ERROR_USAGE, "--path-equivalence=%s: expected FROM,TO", text);
    AUTO_FREE char *real = realpath(to.data, NULL);
    if (!real)
        return error_system(errno, "--path-equivalence: %s", to.data);
    const struct equivalence equivalence = {folder_prefix(scope, SPAN(""), from),
                                            folder_prefix(scope, SPAN(""), span_of(real))};
    TRY_ALLOC(equivalence.from.data && equivalence.to.data &&
              vector_push(&scope->equivalences, equivalence));
    return NULL;
}

struct error *scope_open(struct scope *scope, const struct scope_options *options)
{
    TRY(find_root(scope, options->root));
    TRY(compile_globs(scope, options->includes, &scope->includes));
    TRY(compile_globs(scope, options->excludes, &scope->excludes));
    for (size_t i = 0; i < options->equivalences.count; i++)
        TRY(add_equivalence(scope, options->equivalences.items[i]));
    return NULL;
}

struct span scope_relative(const struct scope *scope, struct span path)
{
    return span_from(path,
                     span_starts_with(path, scope->root_prefix) ? scope->root_prefix.size : 0);
}

const char *scope_locate(struct scope *scope, struct span path)
{
    AUTO(buffer) whole = {0};
    path_join(&whole, scope->root_prefix, path);
    return whole.failed ? NULL : arena_copy_span(&scope->arena, buffer_contents(&whole)).data;
}

static bool passes_globs(struct scope *scope, const char *path, bool is_own)
{
    bool is_named = false, is_narrowed = false;
    vector_for_each(glob, &scope->includes) {
        const bool matches = is_own ? glob_matches(glob, path) : glob_names(glob, path);
        glob->was_used |= matches;
        is_named |= matches;
        is_narrowed |= !glob->is_outside;
    }
    bool counts = is_named || (is_own && !is_narrowed);
    vector_for_each(glob, &scope->excludes) {
        if (glob_matches(glob, path)) {
            glob->was_used = true;
            counts = false;
        }
    }
    return counts;
}

/* Gives the absolute path, with a NUL. One file may be reached through several symbolic links. */
static struct error *resolve(const struct scope *scope, struct span recorded, struct buffer *path)
{
    struct span base = scope->root_prefix;
    vector_for_each(equivalence, &scope->equivalences) {
        if (span_starts_with(recorded, equivalence->from)) {
            base = equivalence->to;
            recorded = span_from(recorded, equivalence->from.size);
            break;
        }
    }
    path_join(path, base, recorded);
    buffer_char(path, '\0');
    TRY(buffer_check(path));
    char real[PATH_MAX];
    if (realpath(path->data, real) && span_starts_with(span_of(real), scope->root_prefix)) {
        path->size = 0;
        buffer_bytes(path, real, strlen(real) + 1);
    }
    return buffer_check(path);
}

static struct error *judge(struct scope *scope, struct span recorded, struct recorded_path *entry)
{
    AUTO(buffer) resolved = {0};
    TRY(resolve(scope, recorded, &resolved));
    const struct span path = span_of(resolved.data);
    entry->recorded = arena_copy_span(&scope->arena, recorded);
    entry->shown = arena_copy_span(&scope->arena, scope_relative(scope, path));
    TRY_ALLOC(entry->recorded.data && entry->shown.data);

    /* A relative path that leads nowhere was recorded from some other folder. */
    entry->is_in_project = entry->shown.size < path.size &&
                           (entry->recorded.data[0] == '/' || access(path.data, F_OK) == 0);
    entry->counts = passes_globs(scope, entry->shown.data,
                                 entry->is_in_project && !is_fetched(scope->root_prefix, path));
    return NULL;
}

static struct error *find_path(struct scope *scope, struct span recorded,
                               struct recorded_path **found)
{
    struct map_search search = map_search(&scope->by_recorded_path, hash_span(recorded));
    for (size_t i; map_next(&search, &i);) {
        *found = &scope->paths.items[i];
        if (span_equal((*found)->recorded, recorded))
            return NULL;
    }
    struct recorded_path entry = {0};
    TRY(judge(scope, recorded, &entry));
    TRY_ALLOC(vector_push(&scope->paths, entry) &&
              map_add(&scope->by_recorded_path, search.key, scope->paths.count - 1));
    *found = &scope->paths.items[scope->paths.count - 1];
    return NULL;
}

static struct error *note_use(struct scope *scope, size_t input, struct recorded_path *entry)
{
    if (entry->last_input == input + 1)
        return NULL;
    entry->last_input = input + 1;
    while (scope->inputs.count <= input)
        TRY_ALLOC(vector_push(&scope->inputs, (struct input_paths){0}));
    struct input_paths *const paths = &scope->inputs.items[input];
    paths->has_project_file |= entry->is_in_project;
    if (!paths->has_project_file && !is_of_toolchain(entry->recorded))
        TRY_ALLOC(vector_push(&paths->others, entry->recorded));
    return NULL;
}

struct error *scope_place(struct scope *scope, struct span recorded, struct span *shown)
{
    struct recorded_path *entry = NULL;
    TRY(find_path(scope, recorded, &entry));
    *shown = entry->counts ? entry->shown : SPAN("");
    return NULL;
}

bool scope_rename(void *context, size_t input, struct buffer *path)
{
    struct scope *const scope = context;
    struct recorded_path *entry = NULL;
    if (find_path(scope, buffer_contents(path), &entry) || note_use(scope, input, entry)) {
        scope->failed = true;
        return false;
    }
    path->size = 0;
    buffer_span(path, entry->shown);
    return entry->counts;
}

/* If the recorded file is still there, it tells a checkout from a project with the same names. */
static bool has_file(void *context, struct span recorded, struct span relative)
{
    const struct scope *const scope = context;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s%s", scope->root_prefix.data, relative.data);
    if (span_starts_with(relative, SPAN("../")) || access(path, F_OK) != 0)
        return false;
    if (recorded.data[0] != '/' || access(recorded.data, F_OK) != 0)
        return true;
    AUTO(file) ours = {0};
    AUTO(file) theirs = {0};
    struct error *const error = file_load(&ours, path) ?: file_load(&theirs, recorded.data);
    const bool equal = !error && span_equal(ours.contents, theirs.contents);
    error_free(error);
    return equal;
}

static bool is_translated(const struct scope *scope, struct span folder)
{
    vector_for_each(equivalence, &scope->equivalences)
        if (span_starts_with(folder, equivalence->from))
            return true;
    return false;
}

static void forget_paths(struct scope *scope)
{
    vector_for_each(input, &scope->inputs)
        vector_destroy(&input->others);
    vector_destroy(&scope->inputs);
    vector_destroy(&scope->paths);
    map_destroy(&scope->by_recorded_path);
}

struct error *scope_find_checkouts(struct scope *scope, const struct warnings *warnings,
                                   bool *found)
{
    *found = false;
    vector_for_each(input, &scope->inputs) {
        if (input->has_project_file)
            continue;
        struct span folder;
        TRY(checkout_find(input->others.items, input->others.count, has_file, scope, &folder));
        if (folder.size == 0 || is_translated(scope, folder))
            continue;
        TRY_ALLOC(
            vector_push(&scope->equivalences, (struct equivalence){folder, scope->root_prefix}));
        warning_note(warnings, "taking %.*s for a checkout of this project", SPAN_ARGS(folder));
        *found = true;
    }
    if (*found)
        forget_paths(scope);
    return NULL;
}

static void warn_of_unused(const struct scope *scope, const struct glob_vector *globs,
                           const char *option, const struct warnings *warnings)
{
    vector_for_each(glob, globs)
        if (!glob->was_used)
            warning(warnings, "--%s=%s matches no source file; paths start at %s", option,
                    glob->text, scope->root);
}

/* Headers say little, since those of any library may lie anywhere. */
static void warn_of_unlikely_root(const struct scope *scope, const struct warnings *warnings)
{
    size_t inside = 0, outside = 0;
    struct span example = SPAN("");
    vector_for_each(entry, &scope->paths) {
        if (!is_translation_unit(entry->shown) && !path_has_ending(entry->shown, ".rs"))
            continue;
        if (entry->is_in_project || entry->counts)
            inside++;
        else if (!is_of_toolchain(entry->recorded) && outside++ == 0)
            example = entry->shown;
    }
    if (inside && outside > inside)
        warning(warnings,
                "most sources, such as %.*s, lie outside %s and do not count; --root names the "
                "project's folder",
                SPAN_ARGS(example), scope->root);
}

void scope_warn_of_slips(const struct scope *scope, const struct warnings *warnings)
{
    if (scope->root_is_guess)
        warn_of_unlikely_root(scope, warnings);
    warn_of_unused(scope, &scope->includes, "include", warnings);
    warn_of_unused(scope, &scope->excludes, "exclude", warnings);
}

struct error *scope_explain_nothing(const struct scope *scope)
{
    vector_for_each(entry, &scope->paths)
        if (entry->is_in_project && scope->includes.count + scope->excludes.count)
            return error_new(ERROR_USAGE, "--include and --exclude leave no source file");
    struct span example = SPAN("");
    vector_for_each(input, &scope->inputs)
        if (input->others.count && example.size == 0)
            example = input->others.items[0];
    return error_note(error_new(ERROR_USAGE, "the binaries have no source in the project %s%s%.*s",
                                scope->root, example.size ? "; one of theirs is " : "",
                                SPAN_ARGS(example)),
                      "name the project's folder with --root, or the folder that it was built in "
                      "with --path-equivalence=FOLDER,%s",
                      scope->root);
}

void scope_destroy(struct scope *scope)
{
    forget_paths(scope);
    vector_destroy(&scope->includes);
    vector_destroy(&scope->excludes);
    vector_destroy(&scope->equivalences);
    arena_destroy(&scope->arena);
}
