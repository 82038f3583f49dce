#include "jobs/pgo/heap.h"

#include "jobs/heap/run.h"
#include "jobs/merge/write.h"
#include "jobs/pgo/steps.h"

static struct heap_load_options load_options(const struct build_job *build, enum heap_detail detail)
{
    return (struct heap_load_options){.binaries = build->binaries.items,
                                      .binary_count = build->binaries.count,
                                      .binaries_may_be_unused = true,
                                      .detail = detail};
}

/* Training may run other programs too: a shell, an interpreter, a test driver. */
static bool is_in_project(const struct heap_profile *part, const struct build_job *build)
{
    vector_for_each(frame, &part->stacks.frames)
        if (frame->module && path_list_has(&build->binaries, frame->module))
            return true;
    return false;
}

static struct error *add_process(const char *path, const struct build_job *build,
                                 struct heap_loader *loader, struct merge_job *merge)
{
    AUTO(file) file = {0};
    AUTO(heap_profile) part = {0};
    TRY(file_load(&file, path));
    TRY(heap_loader_read(loader, &file, path, &part));
    /* Of a program that was not built with the profiler, nothing tells what is cold. */
    if (!is_in_project(&part, build) || (merge && part.origin.runs_without_access_counts))
        return NULL;
    TRY(heap_loader_add(loader, &part, 1));
    return merge ? merge_add_file(merge, &file, 1, path) : NULL;
}

/* Fills `profile` with all that can be known, and gives `merge`, if there is one, the same runs. */
static struct error *train(struct pgo_job *job, const struct build_job *build,
                           struct merge_job *merge, struct heap_profile *profile)
{
    const struct warnings unheard = {0};
    struct heap_load_options options = load_options(build, HEAP_DETAIL_SOURCE);
    options.warnings = &unheard; /* they would be about the shell and the other tools */
    AUTO(heap_loader) loader = {0};
    TRY(heap_loader_begin(&loader, &options));
    for (size_t i = 0; i < job->options.training_count; i++) {
        const char *script;
        TRY(pgo_training_script(job, i, &script));
        AUTO(heap_run_job) run = {0};
        TRY(heap_run_execute(&run, &(struct heap_run_options){.argv = WORDS("sh", "-c", script),
                                                              .warnings = job->options.warnings}));
        TRY(pgo_check_training(job, i, run.child.status));
        vector_for_each(input, &run.inputs.files)
            TRY(add_process(input->path, build, &loader, merge));
    }
    return heap_loader_finish(&loader, profile);
}

struct error *pgo_collect_heap(struct pgo_job *job)
{
    pgo_step(job, "building with the heap profiler");
    AUTO(build_job) build = {0};
    /* A shared library finds the runtime only in the program, and a project may forbid that. */
    TRY(pgo_build(
        job, &build,
        (struct build_options){
            .clang_flags = WORDS("-g", "-fmemory-profile", "-Wl,--unresolved-symbols=ignore-all"),
            .purpose = "with the heap profiler"}));
    pgo_step(job, "training the heap profile");
    struct heap_load_options heap = load_options(&build, HEAP_DETAIL_GUIDS);
    heap.fields = merge_heap_fields(false);
    struct merge_options options = MERGE_DEFAULTS(job->options.warnings);
    options.heap = &heap;
    AUTO(merge_job) merge = {0};
    AUTO(merge_result) earlier = TAKE(job->profile);
    TRY(merge_begin(&merge, &options));
    TRY(merge_add_profile(&merge, &earlier.counts, 1, "the counts"));
    TRY(train(job, &build, &merge, &job->heap));
    if (job->heap.origin.runs == 0)
        return error_note(error_new(ERROR_USAGE, "no program of the build left a heap profile"),
                          "it must allocate, and end by itself; or leave out --heap");
    TRY(merge_finish(&merge, &job->profile));
    job->thresholds = cold_thresholds_for(job->heap.origin.duration);
    return pgo_end_pass(&build);
}

struct error *pgo_add_heap_flags(struct pgo_job *job, const char *path)
{
    const char *const flags[] = {
        arena_printf(&job->memory, "-fmemory-profile-use=%s", path),
        "-mllvm",
        arena_printf(&job->memory, "-memprof-ave-lifetime-cold-threshold=%u",
                     job->thresholds.lifetime),
        "-mllvm",
        arena_printf(&job->memory, "-memprof-lifetime-access-density-cold-threshold=%.2f",
                     (double)job->thresholds.density),
    };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        TRY_ALLOC(flags[i] && vector_push(&job->clang_flags, flags[i]));
    return NULL;
}

struct error *pgo_check_hints(struct pgo_job *job, const struct build_job *build)
{
    pgo_step(job, "checking the hints");
    AUTO(heap_profile) finished = {0};
    TRY(train(job, build, NULL, &finished));
    TRY(hint_sites_find(&job->hints,
                        &(struct hint_evidence){&job->heap, &finished, &build->binaries,
                                                job->thresholds, build->has_thin_lto}));
    job->has_hints = true;
    return NULL;
}
