#include "jobs/merge/merge.h"

#include "common/file_kind.h"
#include "common/llvm_phrase.h"
#include "common/profile_file.h"
#include "count/codec/profile_read.h"
#include "jobs/merge/salvage_queue.h"

static struct error *begin_correlator(struct correlator *correlator,
                                      const struct merge_options *options)
{
    const struct merge_correlation *const wanted = &options->correlation;
    correlator->kinds = wanted->kinds;
    if (!wanted->kinds.debug_info && !wanted->kinds.sections)
        correlator->kinds = (struct correlation_kinds){.debug_info = true, .sections = true};
    correlator->max_warnings = wanted->max_warnings;
    correlator->binaries.search = options->search;

    /* If the heap loader gets the same list, it warns of the damaged files in it. */
    const struct warnings none = {0};
    const bool is_shared = options->heap && options->heap->binaries == wanted->binaries;
    for (size_t i = 0; i < wanted->binary_count; i++)
        TRY(binary_set_add(&correlator->binaries, wanted->binaries[i],
                           is_shared ? &none : options->reading.warnings));
    return NULL;
}

struct error *merge_begin(struct merge_job *job, const struct merge_options *options)
{
    job->reading = options->reading;
    job->salvage = options->salvage;
    job->reads_heap = options->heap != NULL;
    if (options->heap) {
        struct heap_load_options heap = *options->heap;
        heap.search = options->search;
        heap.warnings = options->reading.warnings;
        TRY(heap_loader_begin(&job->heap, &heap));
    }
    TRY(begin_correlator(&job->correlator, options));
    const struct merger_options counts = {
        .threads = options->reading.threads,
        .trace_limits = options->trace_limits,
        .drops_wrapped = options->salvage || options->reading.failure_mode != FAIL_IF_ANY,
        .correlator = &job->correlator,
    };
    return merger_create(&counts, &job->counts);
}

/* An indexed file may have counts too, and neither part is added unless both are sound. */
static struct error *add_with_heap(struct merge_job *job, const struct file *file, uint64_t weight,
                                   const char *name)
{
    const bool has_counts = file_kind_of(file->contents) == FILE_INDEXED;
    AUTO(heap_profile) heap = {0};
    AUTO(profile) counts = {0};
    TRY(heap_loader_read(&job->heap, file, name, &heap));
    if (has_counts)
        TRY(profile_read_named(file->contents, name, &counts));
    TRY(file_check_size(file, name));
    /* The version tells clang how functions were hashed, so a file without any has no say in it. */
    if (!counts.functions.count)
        counts.origin.indexed_versions = 0;
    if (has_counts)
        TRY(merger_add_profile(job->counts, &counts, weight, name));
    return heap_loader_add(&job->heap, &heap, weight);
}

struct error *merge_add_file(struct merge_job *job, const struct file *file, uint64_t weight,
                             const char *name)
{
    struct error *const error = job->reads_heap && heap_recognize(file->contents)
                                    ? add_with_heap(job, file, weight, name)
                                    : merger_add(job->counts, file, weight, name);
    return add_llvm_phrase(error, file->contents, name);
}

struct error *merge_add_path(struct merge_job *job, const char *path, uint64_t weight)
{
    AUTO(file) file = {.may_shrink = true};
    TRY(profile_file_load(&file, path));
    return merge_add_file(job, &file, weight, path);
}

struct error *merge_add_memory(struct merge_job *job, struct span contents, uint64_t weight,
                               const char *name)
{
    return merge_add_file(job, &(struct file){.contents = contents}, weight, name);
}

struct error *merge_add_profile(struct merge_job *job, struct profile *profile, uint64_t weight,
                                const char *name)
{
    return merger_add_profile(job->counts, profile, weight, name);
}

struct batch {
    struct merge_job *job;
    struct salvage_queue *truncated;
};

static struct error *add_input(void *context, const struct input *input, struct span contents)
{
    const struct batch *const batch = context;
    struct error *const error = merge_add_file(batch->job, input->file, input->weight, input->path);
    return salvage_queue_offer(batch->truncated, input, contents, error);
}

struct error *merge_add_inputs(struct merge_job *job, struct inputs *inputs)
{
    AUTO(salvage_queue)
    truncated = {
        .enabled = job->salvage,
        .way_out = job->reading.offers_ways_out ? "--salvage" : "'profmill merge --salvage'",
    };
    TRY(read_and_report(&job->reading, inputs, add_input, &(struct batch){job, &truncated}));
    return salvage_queue_finish(&truncated, job->counts, inputs, &job->reading);
}

struct error *merge_finish(struct merge_job *job, struct merge_result *result)
{
    if (!result)
        return merger_end_inputs(job->counts, job->reading.warnings);
    TRY(merger_finish(job->counts, &result->counts, job->reading.warnings));
    return job->reads_heap ? heap_loader_finish(&job->heap, &result->heap) : NULL;
}

void merge_job_destroy(struct merge_job *job)
{
    merger_free(TAKE(job->counts));
    correlator_destroy(&job->correlator);
    heap_loader_destroy(&job->heap);
}

void merge_result_destroy(struct merge_result *result)
{
    profile_destroy(&result->counts);
    heap_profile_destroy(&result->heap);
}
