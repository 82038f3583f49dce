#include "jobs/llvm_cov/load.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "coverage/ops/count.h"
#include "coverage/ops/select.h"
#include "jobs/merge/merge.h"

struct loading {
    struct coverage *coverage;
    const struct llvm_cov_inputs *inputs;
    const struct warnings *warnings;
    VECTOR(struct coverage_input) objects; /* those given, and then those found by build id */
    struct merge_result merged;
    struct arena arena;
};

static void loading_destroy(struct loading *loading)
{
    vector_destroy(&loading->objects);
    merge_result_destroy(&loading->merged);
    arena_destroy(&loading->arena);
}

static struct error *merge_profiles(struct loading *loading)
{
    const struct llvm_cov_inputs *const inputs = loading->inputs;
    if (!inputs->profile_count)
        return NULL;
    AUTO(inputs) files = {.warnings = loading->warnings};
    for (size_t i = 0; i < inputs->profile_count; i++)
        TRY(inputs_add(&files, span_of(inputs->profiles[i]), 1));
    AUTO_VECTOR(const char *) binaries = {0};
    for (size_t i = 0; i < inputs->object_count; i++)
        TRY_ALLOC(vector_push(&binaries, inputs->objects[i].path));

    struct merge_options options = MERGE_DEFAULTS(loading->warnings);
    options.reading.threads = loading->coverage->threads;
    options.search = inputs->search;
    options.correlation.binaries = binaries.items;
    options.correlation.binary_count = binaries.count;
    AUTO(merge_job) job = {0};
    TRY(merge_begin(&job, &options));
    TRY(merge_add_inputs(&job, &files));
    TRY(merge_finish(&job, &loading->merged));
    if (loading->merged.counts.variant & VARIANT_IR)
        warning(loading->warnings,
                "%s is from -fprofile-generate, whose counters do not fit coverage mappings",
                inputs->profiles[0]);
    return NULL;
}

static bool keeps_path(void *context, size_t input, struct buffer *path)
{
    (void)input;
    const struct loading *const loading = context;
    const struct covered_file *const known =
        coverage_find_file(loading->coverage, buffer_contents(path));
    return known ? !known->is_dropped
                 : !pattern_list_matches(loading->inputs->ignored, buffer_contents(path));
}

static struct error *load_objects(struct loading *loading)
{
    const struct pattern_list *const ignored = loading->inputs->ignored;
    const struct coverage_load_options options = {
        .compilation_dir = loading->inputs->compilation_dir,
        .rename = ignored && ignored->count ? keeps_path : NULL,
        .context = loading};
    return coverage_load(loading->coverage, loading->objects.items, loading->objects.count,
                         &options, loading->warnings);
}

static struct error *load_either(void *context, size_t index, unsigned worker)
{
    (void)worker;
    return index ? merge_profiles(context) : load_objects(context);
}

/* What is wrong with an object shows when it is loaded. */
static struct error *list_build_ids(struct loading *loading, struct symbols *ids)
{
    vector_for_each(input, &loading->objects) {
        AUTO(object_file) file = {0};
        error_free(object_file_open(&file, input->path));
        size_t place;
        TRY(symbols_intern(ids, (struct symbol){file.build_id, hash_span(file.build_id)},
                           &loading->arena, &place));
    }
    return NULL;
}

static struct error *find_binary(struct loading *loading, struct span id)
{
    const struct llvm_cov_inputs *const inputs = loading->inputs;
    AUTO(object_file) found = {0};
    struct error *const error =
        debug_search_by_id(&inputs->search, id, SECTION_COVERAGE_HEADERS, &found);
    if (error && (!inputs->tolerates_servers || error->code == ERROR_NO_MEMORY))
        return error;
    if (error)
        warning(loading->warnings, "%s", error->message);
    error_free(error);
    if (!found.format && inputs->requires_all_binaries)
        return error_note(
            error_new(ERROR_MISMATCH, "%s: Missing binary ID: %s", inputs->profiles[0],
                      build_id_text(id).text),
            "name that binary with -object, or its folder with -debug-file-directory");
    if (!found.format)
        return NULL;
    const char *const path = arena_copy_span(&loading->arena, span_of(found.path)).data;
    TRY_ALLOC(path && vector_push(&loading->objects, (struct coverage_input){path, NULL}));
    return NULL;
}

static struct error *load_with_search(struct loading *loading)
{
    TRY(merge_profiles(loading));
    AUTO(symbols) ids = {0};
    TRY(list_build_ids(loading, &ids));
    vector_for_each(id, &loading->merged.counts.binary_ids)
        if (!symbols_find(&ids, hash_span(*id)))
            TRY(find_binary(loading, *id));
    return load_objects(loading);
}

static struct error *no_coverage_data(const struct loading *loading)
{
    if (!loading->objects.count)
        return error_new(ERROR_MISMATCH,
                         "no coverage data found: no binary that the profile lists was found");
    return error_note(error_new(ERROR_MISMATCH,
                                "failed to load coverage: '%s'%s: no coverage data found",
                                loading->objects.items[0].path,
                                loading->objects.count > 1 ? " and the other objects" : ""),
                      "compile with -fprofile-instr-generate -fcoverage-mapping, or with rustc's "
                      "-Cinstrument-coverage");
}

struct error *llvm_cov_load(struct coverage *coverage, const struct llvm_cov_inputs *inputs,
                            const struct warnings *warnings)
{
    AUTO(loading) loading = {coverage, inputs, .warnings = warnings};
    for (size_t i = 0; i < inputs->object_count; i++)
        TRY_ALLOC(vector_push(&loading.objects, inputs->objects[i]));
    if (debug_search_was_requested(&inputs->search) || inputs->requires_all_binaries)
        TRY(load_with_search(&loading));
    else
        TRY(parallel_for(2, parallel_width(coverage->threads, 2), load_either, &loading));
    if (!coverage->objects.count)
        return no_coverage_data(&loading);
    TRY(coverage_add_counts(coverage, &loading.merged.counts, NULL, 0));
    merge_result_destroy(&loading.merged);
    return coverage_finish(coverage, warnings);
}
