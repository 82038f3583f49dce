/*
 * Adds count profiles up as they come, from any number of threads.
 *
 * An input is checked in full before any of it is added. Raw profiles are added up for each binary
 * first (binary_cache.h), so that all but the first cost a comparison and a vector add.
 */
#pragma once

#include "base/file.h"
#include "base/warn.h"
#include "count/model/profile.h"

struct correlator;
struct merger;
struct raw_binary;
struct raw_view;

struct merger_options {
    unsigned threads; /* 0 for one on each CPU */
    struct trace_limits trace_limits;
    bool drops_wrapped; /* leave out a function with a wrapped counter, not its whole file */
    struct correlator *correlator; /* for this merger alone; NULL refuses lightweight profiles */
};

#define TRACE_LIMIT_DEFAULTS {.reservoir_size = 100, .length = 10000}
#define MERGER_DEFAULTS {.trace_limits = TRACE_LIMIT_DEFAULTS}

MUST_CHECK struct error *merger_create(const struct merger_options *options,
                                       struct merger **merger);

/*
 * Adds `weight` times `file`, which `source` names in messages. After an error the
 * input has added nothing and the merger is fit for more, unless it was ERROR_NO_MEMORY.
 */
MUST_CHECK struct error *merger_add(struct merger *merger, const struct file *file, uint64_t weight,
                                    const char *source);

/* The same for a profile in memory, on the terms of profile_sum_add(). */
MUST_CHECK struct error *merger_add_profile(struct merger *merger, struct profile *profile,
                                            uint64_t weight, const char *source);

/*
 * Decodes a binary outside the cache, for a run that is not added whole. `binary` is zeroed, and
 * borrows its names from the merger afterwards.
 */
MUST_CHECK struct error *merger_decode_binary(struct merger *merger, struct raw_binary *binary,
                                              const struct raw_view *view);

/* Notes the counters of no function in a binary that has all its runs, for a later warning. */
MUST_CHECK struct error *merger_note_losses(struct merger *merger, const struct raw_binary *binary);

/* Takes the functions with a wrapped counter out of the profile of one run, and names them later.
 */
MUST_CHECK struct error *merger_drop_wrapped(struct merger *merger, struct profile *run,
                                             const char *source);

/* A name that an input had, or else empty. No thread may be adding. */
struct span merger_find_name(const struct merger *merger, uint64_t md5);

/* Ends the adding, and gives the warnings about single inputs, but makes no sum. */
MUST_CHECK struct error *merger_end_inputs(struct merger *merger, const struct warnings *warnings);

/* Ends the adding, gives all warnings, and moves the sum to the zeroed `result`. */
MUST_CHECK struct error *merger_finish(struct merger *merger, struct profile *result,
                                       const struct warnings *warnings);

void merger_free(struct merger *merger);

static inline void merger_cleanup(struct merger **merger)
{
    merger_free(*merger);
}

#define AUTO_MERGER CLEANUP(merger_cleanup) struct merger *
