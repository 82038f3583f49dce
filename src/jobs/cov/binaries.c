#include "jobs/cov/binaries.h"

#include "base/folder.h"
#include "base/path.h"
#include "object/object_list.h"

#include <fts.h>
#include <sys/stat.h>

struct search {
    struct cov_binaries *binaries;
    const struct count_store *store; /* NULL takes every instrumented file */
    const struct warnings *warnings;
    size_t found;
};

static const struct cov_binary *find_by_id(const struct cov_binaries *binaries, struct span id)
{
    struct map_search search = map_search(&binaries->by_build_id, hash_span(id));
    for (size_t i; map_next(&search, &i);)
        if (span_equal(binaries->instrumented.items[i].build_id, id))
            return &binaries->instrumented.items[i];
    return NULL;
}

static struct error *add_input(struct cov_binaries *binaries, const char *path)
{
    const struct coverage_input input = {arena_copy_span(&binaries->arena, span_of(path)).data,
                                         NULL};
    TRY_ALLOC(input.path && vector_push(&binaries->inputs, input));
    return NULL;
}

/* `binary` borrows from the file. Its path stays NULL without names, as in a debug file. */
static struct error *examine(struct object_file *file, const char *path, struct cov_binary *binary)
{
    TRY(object_file_open(file, path));
    if (!object_file_holds(file, SECTION_NAMES) &&
        !object_file_holds(file, SECTION_CORRELATED_NAMES))
        return NULL;
    struct span names;
    TRY(object_file_read(file, SECTION_NAMES, &names));
    *binary = (struct cov_binary){.path = path,
                                  .build_id = file->build_id,
                                  .names = hash_wide(names),
                                  .is_linked = file->is_linked,
                                  .has_mapping = object_file_holds(file, SECTION_COVERAGE_HEADERS)};
    return NULL;
}

static struct error *keep(struct cov_binaries *binaries, struct cov_binary binary)
{
    if (find_by_id(binaries, binary.build_id))
        return NULL;
    binary.path = arena_copy_span(&binaries->arena, span_of(binary.path)).data;
    binary.build_id = arena_copy_span(&binaries->arena, binary.build_id);
    binary.input = binaries->inputs.count;
    TRY_ALLOC(binary.path && binary.build_id.data && vector_push(&binaries->instrumented, binary));
    if (binary.build_id.size)
        TRY_ALLOC(map_add(&binaries->by_build_id, hash_span(binary.build_id),
                          binaries->instrumented.count - 1));
    return binary.has_mapping ? add_input(binaries, binary.path) : NULL;
}

static struct error *unless_out_of_memory(struct error *error)
{
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    error_free(error);
    return NULL;
}

struct error *cov_binaries_add_seen(struct cov_binaries *binaries, const char *path)
{
    AUTO(object_file) file = {0};
    struct cov_binary binary = {0};
    TRY(unless_out_of_memory(examine(&file, path, &binary)));
    return binary.path ? keep(binaries, binary) : NULL;
}

static bool wrote(const struct cov_binary *binary, const struct binary_sum *sum)
{
    vector_for_each(id, &sum->profile.binary_ids)
        if (span_equal(*id, binary->build_id))
            return true;
    if (!sum->is_raw || sum->profile.binary_ids.count || !binary->is_linked)
        return false;
    const struct wide_hash names = hash_wide(sum->key);
    return names.low == binary->names.low && names.high == binary->names.high;
}

static bool is_wanted(const struct search *search, const struct cov_binary *binary)
{
    if (!search->store)
        return binary->is_linked;
    vector_for_each(sum, &search->store->sums)
        if (wrote(binary, *sum))
            return true;
    return false;
}

/* A static library holds code that no program may have linked, and that is uncovered too. */
static bool is_static_library(const char *path)
{
    if (!path_has_ending(span_of(path), ".a"))
        return false;
    AUTO(object_list) list = {0};
    error_free(object_list_open(&list, path, NULL, &(struct warnings){0}));
    vector_for_each(member, &list.objects)
        if (object_file_holds(member, SECTION_COVERAGE_HEADERS))
            return true;
    return false;
}

static struct error *visit(void *context, const char *path)
{
    struct search *const search = context;
    if (!search->store && is_static_library(path)) {
        search->found++;
        return add_input(search->binaries, path);
    }
    AUTO(object_file) file = {0};
    struct cov_binary binary = {0};
    struct error *const error = examine(&file, path, &binary);
    if (error && error->code != ERROR_UNSUPPORTED)
        warning(search->warnings, "%s", error->message);
    TRY(unless_out_of_memory(error));
    if (!binary.path || !is_wanted(search, &binary))
        return NULL;
    search->found += binary.has_mapping;
    return keep(search->binaries, binary);
}

static struct error *lacks_mapping(const char *path)
{
    return error_note(error_new(ERROR_USAGE, "%s: nothing in it was compiled with coverage", path),
                      "'profmill cov run --build=COMMAND' builds a project with coverage");
}

struct error *cov_binaries_add_named(struct cov_binaries *binaries, const char *path,
                                     const struct warnings *warnings)
{
    if (is_folder(path)) {
        struct search search = {binaries, NULL, warnings, 0};
        TRY(folder_walk(path, visit, &search));
        return search.found ? NULL : lacks_mapping(path);
    }
    AUTO(object_file) file = {0};
    struct cov_binary binary = {0};
    struct error *const error = examine(&file, path, &binary);
    if (error && error->code == ERROR_UNSUPPORTED) {
        error_free(error);
        return add_input(binaries, path); /* the loader also reads archives, or else says why not */
    }
    TRY(error);
    return binary.has_mapping ? keep(binaries, binary) : lacks_mapping(path);
}

static bool is_for_coverage(const struct binary_sum *sum)
{
    return !(sum->profile.variant & VARIANT_IR);
}

static bool knows_writers(const struct cov_binaries *binaries, const struct binary_sum *sum)
{
    vector_for_each(id, &sum->profile.binary_ids)
        if (!find_by_id(binaries, *id))
            return false;
    if (sum->profile.binary_ids.count)
        return true;
    vector_for_each(binary, &binaries->instrumented)
        if (wrote(binary, sum))
            return true;
    return false;
}

/* Unlike folder_walk(), it stays within the folder and passes over what it may not read. */
static struct error *visit_programs(FTS *tree, struct search *search)
{
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && strcmp(entry->fts_name, ".git") == 0)
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info == FTS_F &&
            (entry->fts_statp->st_mode & S_IXUSR || strstr(entry->fts_name, ".so")))
            TRY(visit(search, entry->fts_path));
    }
    return NULL;
}

struct error *cov_binaries_search(struct cov_binaries *binaries, const char *folder,
                                  const struct count_store *store)
{
    bool is_needed = false;
    vector_for_each(sum, &store->sums)
        is_needed |= is_for_coverage(*sum) && !knows_writers(binaries, *sum);
    if (!is_needed)
        return NULL;
    char *const roots[] = {(char *)folder, NULL};
    FTS *const tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    TRY_ALLOC(tree);
    struct search search = {binaries, store, &(struct warnings){0}, 0};
    struct error *const error = visit_programs(tree, &search);
    fts_close(tree);
    return error;
}

static struct error *missing_writer(const struct binary_sum *sum)
{
    const struct span id =
        sum->profile.binary_ids.count ? sum->profile.binary_ids.items[0] : SPAN("");
    if (sum->module_path)
        return error_new(ERROR_MISMATCH, "%s ran (build id %s), but was deleted or rebuilt since",
                         sum->module_path, build_id_text(id).text);
    const struct span function =
        sum->profile.functions.count ? sum->profile.functions.items[0].name : SPAN("no function");
    return error_new(ERROR_MISMATCH, "%s: cannot find the binary (build id %s) in which %.*s ran",
                     sum->source, build_id_text(id).text, SPAN_ARGS(function));
}

struct error *cov_binaries_of_sum(struct cov_binaries *binaries, const struct binary_sum *sum,
                                  const struct warnings *warnings, struct input_places *inputs)
{
    if (!is_for_coverage(sum)) {
        warning(warnings, "%s was built for PGO, not for coverage, and is left out",
                sum->module_path ?: sum->source);
        return NULL;
    }
    if (knows_writers(binaries, sum)) {
        vector_for_each(binary, &binaries->instrumented) {
            if (!wrote(binary, sum))
                continue;
            if (binary->has_mapping)
                TRY_ALLOC(vector_push(inputs, binary->input));
            else
                warning(warnings, "%s ran, but was compiled without -fcoverage-mapping",
                        binary->path);
        }
        return NULL;
    }
    if (sum->is_raw)
        return missing_writer(sum);
    return cov_binaries_by_names(binaries, sum, warnings, inputs);
}

void cov_binaries_destroy(struct cov_binaries *binaries)
{
    vector_for_each(binary, &binaries->instrumented)
        vector_destroy(&binary->name_md5s);
    vector_destroy(&binaries->inputs);
    vector_destroy(&binaries->instrumented);
    map_destroy(&binaries->by_build_id);
    arena_destroy(&binaries->arena);
}
