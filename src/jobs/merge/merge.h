/*
 * The merge job adds up count profiles and heap profiles. Every command that reads counts, and the
 * library, goes through it, so all take the same inputs and give the same sum:
 *
 *     struct merge_options options = MERGE_DEFAULTS(&warnings);
 *     AUTO(merge_job) job = {0};
 *     TRY(merge_begin(&job, &options));
 *     TRY(merge_add_inputs(&job, &inputs));     or merge_add_path(), merge_add_memory()
 *     AUTO(merge_result) result = {0};
 *     TRY(merge_finish(&job, &result));
 *     TRY(merge_write(&result, &output, path, &warnings));     from write.h
 *
 * An input is checked in full before any of it is added, and the order of the inputs makes no
 * difference. Sample profiles share no file with the other two, and have samples.h.
 */
#pragma once

#include "count/ops/correlate.h"
#include "count/ops/merger.h"
#include "heap/ops/load.h"
#include "jobs/merge/reading.h"

/* Where the records of lightweight profiles come from. */
struct merge_correlation {
    const char *const *binaries; /* or folders of them */
    size_t binary_count;
    struct correlation_kinds kinds; /* with neither set, both are tried */
    uint64_t max_warnings;
};

struct merge_options {
    struct reading_options reading;

    /*
     * Leave out just the function that has a wrapped counter, as the failure modes that skip files
     * also do. And let merge_add_inputs() take the intact parts of truncated count profiles.
     */
    bool salvage;

    struct trace_limits trace_limits;
    struct merge_correlation correlation;
    struct debug_search search;

    /*
     * NULL reads counts alone: heap files are refused, and heap data beside counts is passed over.
     * The job fills in the search and the warnings.
     */
    const struct heap_load_options *heap;
};

/* The warnings and the search must outlive the job; the rest is needed only by merge_begin(). */
#define MERGE_DEFAULTS(warnings_)          \
    {.reading.warnings = (warnings_),      \
     .trace_limits = TRACE_LIMIT_DEFAULTS, \
     .correlation.max_warnings = CORRELATE_DEFAULT_MAX_WARNINGS}

/* It must not move once it has begun. */
struct merge_job {
    struct reading_options reading;
    bool salvage, reads_heap;
    struct correlator correlator;
    struct merger *counts;
    struct heap_loader heap;
};

struct merge_result {
    struct profile counts;    /* each function once, sorted by name and hash */
    struct heap_profile heap; /* has no runs unless an input had heap data */
};

/* `job` is zeroed, and is to be destroyed even after an error. */
MUST_CHECK struct error *merge_begin(struct merge_job *job, const struct merge_options *options);

/*
 * These three add one input `weight` times, and may be called from any number of threads. Errors
 * name the input. After one the input has added nothing and the job is fit for more, unless the
 * error is ERROR_NO_MEMORY, or an ERROR_CONFLICT of heap data. An empty input is an error.
 */
MUST_CHECK struct error *merge_add_path(struct merge_job *job, const char *path, uint64_t weight);
MUST_CHECK struct error *merge_add_file(struct merge_job *job, const struct file *file,
                                        uint64_t weight, const char *name);

/* The bytes need no alignment, and are not used after the call. */
MUST_CHECK struct error *merge_add_memory(struct merge_job *job, struct span contents,
                                          uint64_t weight, const char *name);

/* Adds a count profile that the caller has read. It loses its traces, and its values their order.
 */
MUST_CHECK struct error *merge_add_profile(struct merge_job *job, struct profile *profile,
                                           uint64_t weight, const char *name);

/* Adds all `inputs` in parallel. It names the bad and empty ones, and obeys the failure mode. */
MUST_CHECK struct error *merge_add_inputs(struct merge_job *job, struct inputs *inputs);

/* Whether any input was a lightweight profile. No thread may be adding. */
static inline bool merge_needed_correlation(const struct merge_job *job)
{
    return correlator_was_needed(&job->correlator);
}

/* Whether any input needed a binary, for its counters or its stacks. No thread may be adding. */
static inline bool merge_needed_binaries(const struct merge_job *job)
{
    return merge_needed_correlation(job) || heap_loader_needed_binaries(&job->heap);
}

/*
 * Ends the adding, gives the warnings that were held back, and moves the sum to the zeroed
 * `result`. With a NULL `result` it gives only the warnings about single inputs.
 */
MUST_CHECK struct error *merge_finish(struct merge_job *job, struct merge_result *result);

void merge_job_destroy(struct merge_job *job);
void merge_result_destroy(struct merge_result *result);
