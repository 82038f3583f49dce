/* Merging, and opening a profile, which is a merge of one input. */
#include "api/handles.h"
#include "api/sized.h"
#include "common/file_settled.h"
#include "count/ops/correlate.h"
#include "jobs/merge/merge_file.h"

#include <limits.h>
#include <stdatomic.h>

#define MEMORY_NAME "profile in memory"

struct pm_merger {
    struct warnings warnings;
    struct correlator correlator;
    struct merger *counts;
    struct heap_loader heap;
    atomic_bool spent; /* it has finished, or its sum is incomplete */
};

static struct error *begin_counts(struct pm_merger *merger, const struct pm_read_options *options)
{
    struct correlator *const correlator = &merger->correlator;
    correlator->kinds = (struct correlation_kinds){.debug_info = true, .sections = true};
    correlator->max_warnings = CORRELATE_DEFAULT_MAX_WARNINGS;
    const struct warnings unheard = {0}; /* the heap loader warns of the same files */
    for (size_t i = 0; i < options->binary_count; i++)
        TRY(binary_set_add(&correlator->binaries, options->binaries[i], &unheard));
    struct merger_options counts = MERGER_DEFAULTS;
    counts.threads = (unsigned)MIN(options->threads, UINT_MAX);
    counts.correlator = correlator;
    return merger_create(&counts, &merger->counts);
}

static struct error *begin(struct pm_merger *merger, const struct pm_read_options *given)
{
    struct pm_read_options options = {0};
    TRY(sized_import(&options, sizeof(options), given));
    merger->warnings = (struct warnings){options.warn, options.warn_context};
    TRY(begin_counts(merger, &options));
    const struct heap_load_options heap = {
        .binaries = options.binaries,
        .binary_count = options.binary_count,
        .detail = HEAP_DETAIL_NAMES,
        .fields = HEAP_ALL_FIELDS & ~HEAP_FIELD_BIT(access_histogram),
        .warnings = &merger->warnings,
    };
    return heap_loader_begin(&merger->heap, &heap);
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
    merger_free(merger->counts);
    correlator_destroy(&merger->correlator);
    heap_loader_destroy(&merger->heap);
    free(merger);
}

static struct error *refuse_spent(void)
{
    return error_new(ERROR_USAGE, "the merger has finished or failed, and can only be freed");
}

static struct error *add_file(struct pm_merger *merger, const struct file *file, uint64_t weight,
                              const char *name)
{
    if (merger->spent)
        return refuse_spent();
    if (weight == 0)
        return error_new(ERROR_USAGE, "%s: a weight is at least 1", name);
    return merge_file(merger->counts, &merger->heap, file, weight, name);
}

static struct pm_error *end_adding(struct pm_merger *merger, struct error *error)
{
    if (error && (error->code == ERROR_NO_MEMORY || error->code == ERROR_CONFLICT))
        merger->spent = true;
    return public_error(error);
}

struct pm_error *pm_merger_add(struct pm_merger *merger, const char *path, uint64_t weight)
{
    AUTO(file) file = {0};
    return end_adding(merger,
                      file_load_settled(&file, path) ?: add_file(merger, &file, weight, path));
}

struct pm_error *pm_merger_add_memory(struct pm_merger *merger, const void *data, size_t size,
                                      uint64_t weight)
{
    const struct file file = {.contents = {size ? data : "", size}};
    return end_adding(merger, add_file(merger, &file, weight, MEMORY_NAME));
}

static struct error *finish(struct pm_merger *merger, struct pm_profile *profile)
{
    if (atomic_exchange(&merger->spent, true))
        return refuse_spent();
    TRY_ALLOC(profile);
    TRY(merger_finish(merger->counts, &profile->counts, &merger->warnings));
    return heap_loader_finish(&merger->heap, &profile->heap);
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
    profile_destroy(&profile->counts);
    heap_profile_destroy(&profile->heap);
    free(profile);
}
