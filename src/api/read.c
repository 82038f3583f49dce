/* Merging, and opening a profile, which is a merge of one input. */
#include "api/handles.h"
#include "api/sized.h"
#include "jobs/merge/write.h"

#include <limits.h>
#include <stdatomic.h>

#define MEMORY_NAME "profile in memory"

struct pm_merger {
    struct warnings warnings;
    struct merge_job job;
    atomic_bool spent; /* it has finished, or its sum is incomplete */
};

static struct error *begin(struct pm_merger *merger, const struct pm_read_options *given)
{
    struct pm_read_options read = {0};
    TRY(sized_import(&read, sizeof(read), given));
    merger->warnings = (struct warnings){.emit = read.warn, .context = read.warn_context};
    const struct heap_load_options heap = {
        .binaries = read.binaries,
        .binary_count = read.binary_count,
        .detail = HEAP_DETAIL_NAMES,
        .fields = merge_heap_fields(true),
    };
    struct merge_options options = MERGE_DEFAULTS(&merger->warnings);
    options.reading.threads = (unsigned)MIN(read.threads, UINT_MAX);
    options.correlation.binaries = read.binaries;
    options.correlation.binary_count = read.binary_count;
    options.heap = &heap;
    return merge_begin(&merger->job, &options);
}

struct pm_error *pm_merger_create(const struct pm_read_options *options, struct pm_merger **merger)
{
    *merger = calloc(1, sizeof(**merger));
    struct error *const error = *merger ? begin(*merger, options) : &error_no_memory;
    if (error)
        pm_merger_free(TAKE(*merger));
    return public_error(error);
}

void pm_merger_free(struct pm_merger *merger)
{
    if (!merger)
        return;
    merge_job_destroy(&merger->job);
    free(merger);
}

static struct error *refuse_spent(void)
{
    return error_new(ERROR_USAGE, "the merger has finished or failed, and can only be freed");
}

static struct error *check_adding(const struct pm_merger *merger, uint64_t weight, const char *name)
{
    if (merger->spent)
        return refuse_spent();
    return weight ? NULL : error_new(ERROR_USAGE, "%s: a weight is at least 1", name);
}

static struct pm_error *end_adding(struct pm_merger *merger, struct error *error)
{
    if (error && (error->code == ERROR_NO_MEMORY || error->code == ERROR_CONFLICT))
        merger->spent = true;
    return public_error(error);
}

struct pm_error *pm_merger_add(struct pm_merger *merger, const char *path, uint64_t weight)
{
    return end_adding(merger, check_adding(merger, weight, path)
                                  ?: merge_add_path(&merger->job, path, weight));
}

struct pm_error *pm_merger_add_memory(struct pm_merger *merger, const void *data, size_t size,
                                      uint64_t weight)
{
    const struct span contents = {size ? data : "", size};
    return end_adding(merger, check_adding(merger, weight, MEMORY_NAME)
                                  ?: merge_add_memory(&merger->job, contents, weight, MEMORY_NAME));
}

static struct error *finish(struct pm_merger *merger, struct pm_profile *profile)
{
    if (atomic_exchange(&merger->spent, true))
        return refuse_spent();
    TRY_ALLOC(profile);
    return merge_finish(&merger->job, &profile->sum);
}

struct pm_error *pm_merger_finish(struct pm_merger *merger, struct pm_profile **profile)
{
    *profile = calloc(1, sizeof(**profile));
    struct error *const error = finish(merger, *profile);
    if (error)
        pm_profile_free(TAKE(*profile));
    return public_error(error);
}

struct pm_error *pm_profile_open(const char *path, const struct pm_read_options *options,
                                 struct pm_profile **profile)
{
    *profile = NULL;
    struct pm_merger *merger;
    struct pm_error *error = pm_merger_create(options, &merger);
    error = error ?: pm_merger_add(merger, path, 1);
    error = error ?: pm_merger_finish(merger, profile);
    pm_merger_free(merger);
    return error;
}

struct pm_error *pm_profile_open_memory(const void *data, size_t size,
                                        const struct pm_read_options *options,
                                        struct pm_profile **profile)
{
    *profile = NULL;
    struct pm_merger *merger;
    struct pm_error *error = pm_merger_create(options, &merger);
    error = error ?: pm_merger_add_memory(merger, data, size, 1);
    error = error ?: pm_merger_finish(merger, profile);
    pm_merger_free(merger);
    return error;
}

void pm_profile_free(struct pm_profile *profile)
{
    if (!profile)
        return;
    merge_result_destroy(&profile->sum);
    free(profile);
}
