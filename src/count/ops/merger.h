/*
 * Adds count profiles up as they come, from any number of threads.
 *
 * An input is checked in full before any of it is added. Raw profiles are added up for each binary
 * first (binary_cache.h), so that all but the first cost a comparison and a vector add.
 */
#pragma once

#include "base/warn.h"
#include "count/model/profile.h"

struct correlator;
struct merger;
struct raw_binary;
struct raw_view;

struct merger_options {
    unsigned threads; /* 0 for one on each CPU */
    struct trace_limits trace_limits;
    struct correlator *correlator; /* for this merger alone; NULL refuses lightweight profiles */
};

#define TRACE_LIMIT_DEFAULTS {.reservoir_size = 100, .length = 10000}
#define MERGER_DEFAULTS {.trace_limits = TRACE_LIMIT_DEFAULTS}

MUST_CHECK struct error *merger_create(const struct merger_options *options,
                                       struct merger **merger);

/*
 * Adds `weight` times the file `contents`, which `source` names in messages. After an error the
 * input has added nothing and the merger is fit for more, unless it was ERROR_NO_MEMORY.
 */
MUST_CHECK struct error *merger_add(struct merger *merger, struct span contents, uint64_t weight,
                                    const char *source);

/* The same for a profile in memory, on the terms of profile_sum_add(). */
MUST_CHECK struct error *merger_add_profile(struct merger *merger, struct profile *profile,
                                            uint64_t weight, const char *source);

/* For salvage.h. The binary is zeroed, and borrows its names from the merger afterwards. */
MUST_CHECK struct error *merger_decode_binary(struct merger *merger, struct raw_binary *binary,
                                              const struct raw_view *view);

/* For such a binary, once it has its counts: see correlator_note_losses(). */
MUST_CHECK struct error *merger_note_losses(struct merger *merger, const struct raw_binary *binary);

/* A name that an input had, or else empty. No thread may be adding. */
struct span merger_find_name(const struct merger *merger, uint64_t md5);

/* Ends the adding, and passes on the correlator's warnings. For those who want no sum. */
MUST_CHECK struct error *merger_end_inputs(struct merger *merger, const struct warnings *warnings);

/* Does that, and moves the sum to the zeroed `result`. */
MUST_CHECK struct error *merger_finish(struct merger *merger, struct profile *result,
                                       const struct warnings *warnings);

void merger_free(struct merger *merger);

static inline void merger_cleanup(struct merger **merger)
{
    merger_free(*merger);
}

#define AUTO_MERGER CLEANUP(merger_cleanup) struct merger *
