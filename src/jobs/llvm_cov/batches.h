/*
 * A profile knows a function only by name and hash, so one sum of all inputs would mix the `main`s
 * of programs that look alike. Raw files say which binary wrote them, and are added up by binary.
 */
#pragma once

#include "common/inputs.h"
#include "jobs/merge/merge.h"

struct profile_batch {
    struct inputs inputs;
    struct merge_result merged;
    bool names_writers; /* all its files are raw, and have the build ids of what wrote them */
    bool is_merged;
};

struct profile_batches VECTOR_OF(struct profile_batch);

/*
 * Fills the zeroed `batches` from files and folders. Without `by_binary` there is at most one, and
 * with it one more for each build id that raw files start with.
 */
MUST_CHECK struct error *profile_batches_make(struct profile_batches *batches,
                                              const char *const *paths, size_t path_count,
                                              bool by_binary, const struct warnings *warnings);

/* Does nothing if it is merged already. */
MUST_CHECK struct error *profile_batch_merge(struct profile_batch *batch,
                                             const struct merge_options *options);

void profile_batches_destroy(struct profile_batches *batches);
