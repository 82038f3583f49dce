#include "jobs/llvm_cov/load.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "coverage/ops/count.h"
#include "coverage/ops/select.h"
#include "jobs/llvm_cov/batches.h"

struct loading {
    struct coverage *coverage;
    const struct llvm_cov_inputs *inputs;
    const struct warnings *warnings;
    VECTOR(struct coverage_input) objects; /* those given, and then those found by build id */
    VECTOR(const char *) binaries;         /* the linked ones of those given */
    struct symbols build_ids;              /* of those, and then all that were looked for */
    struct profile_batches batches;
    struct arena arena;
};

static void loading_destroy(struct loading *loading)
{
    vector_destroy(&loading->objects);
    vector_destroy(&loading->binaries);
    symbols_destroy(&loading->build_ids);
    profile_batches_destroy(&loading->batches);
    arena_destroy(&loading->arena);
}

static struct error *note_build_id(struct loading *loading, struct span id)
{
    size_t place;
    return symbols_intern(&loading->build_ids, (struct symbol){id, hash_span(id)}, &loading->arena,
                          &place);
}

/* What is wrong with an object shows when it is loaded. */
static struct error *list_binaries(struct loading *loading)
{
    for (size_t i = 0; i < loading->inputs->object_count; i++) {
        const char *const path = loading->inputs->objects[i].path;
        AUTO(object_file) file = {0};
        error_free(object_file_open(&file, path));
        if (file.is_linked)
            TRY_ALLOC(vector_push(&loading->binaries, path));
        TRY(note_build_id(loading, file.build_id));
    }
    return NULL;
}

static struct error *merge_batch(const struct loading *loading, struct profile_batch *batch)
{
    struct merge_options options = MERGE_DEFAULTS(loading->warnings);
    options.reading.threads = loading->coverage->threads;
    options.search = loading->inputs->search;
    options.correlation.binaries = loading->binaries.items;
    options.correlation.binary_count = loading->binaries.count;
    return profile_batch_merge(batch, &options);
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

/* The objects and the first profile do not need each other. */
static struct error *load_either(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct loading *const loading = context;
    if (index == 0)
        return load_objects(loading);
    TRY(list_binaries(loading));
    return merge_batch(loading, &loading->batches.items[0]);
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
    TRY(list_binaries(loading));
    vector_for_each(batch, &loading->batches) {
        TRY(merge_batch(loading, batch));
        vector_for_each(id, &batch->merged.counts.binary_ids) {
            if (symbols_find(&loading->build_ids, hash_span(*id)))
                continue;
            TRY(note_build_id(loading, *id));
            TRY(find_binary(loading, *id));
        }
    }
    return load_objects(loading);
}

/* Where the binaries that wrote a batch are all known, the others need not be looked through. */
static struct error *add_counts(struct coverage *coverage, const struct profile_batch *batch)
{
    const struct profile *const profile = &batch->merged.counts;
    AUTO_VECTOR(size_t) writers = {0};
    for (size_t i = 0; batch->names_writers && i < profile->binary_ids.count; i++) {
        const size_t known = writers.count;
        for (size_t place = 0; place < coverage->objects.count; place++)
            if (span_equal(coverage->objects.items[place].build_id, profile->binary_ids.items[i]))
                TRY_ALLOC(vector_push(&writers, place));
        if (writers.count == known)
            return coverage_add_counts(coverage, profile, NULL, 0);
    }
    for (size_t place = 0; writers.count && place < coverage->objects.count; place++)
        if (!coverage->objects.items[place].build_id.size)
            TRY_ALLOC(vector_push(&writers, place));
    return coverage_add_counts(coverage, profile, writers.items, writers.count);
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
    TRY(profile_batches_make(&loading.batches, inputs->profiles, inputs->profile_count,
                             !coverage->rules.as_llvm, warnings));
    const size_t tasks = loading.batches.count ? 2 : 1;
    if (debug_search_was_requested(&inputs->search) || inputs->requires_all_binaries)
        TRY(load_with_search(&loading));
    else
        TRY(parallel_for(tasks, parallel_width(coverage->threads, tasks), load_either, &loading));
    if (!coverage->objects.count)
        return no_coverage_data(&loading);
    vector_for_each(batch, &loading.batches) {
        TRY(merge_batch(&loading, batch));
        TRY(add_counts(coverage, batch));
        merge_result_destroy(&batch->merged);
        batch->merged = (struct merge_result){0};
    }
    return coverage_finish(coverage, warnings);
}
