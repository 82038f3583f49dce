/*
 * Adds up the profiles in a spool while their command runs. A file is deleted once it is in the
 * sum, and only then.
 */
#pragma once

#include "jobs/merge/merge.h"
#include "jobs/run/spool.h"

#include <pthread.h>

/* The caller makes the spool, lends the job and zeroes the rest. */
struct collector {
    struct spool spool;
    struct merge_job *job;

    size_t merged;                   /* files */
    size_t empty;                    /* deleted too: their writers were killed */
    size_t damaged;                  /* kept */
    size_t refused;                  /* kept: whole, but of another kind or without their binary */
    VECTOR(struct error *) problems; /* of the first few that were kept */

    pthread_mutex_t lock;
    struct map binaries; /* a set of fingerprints */
};

/*
 * Folds in what has become final; with `last`, all that is left. `*busy` tells whether there was
 * any. After an error, fold no more; the sum is sound unless memory ran out.
 */
MUST_CHECK struct error *collector_fold(struct collector *collector, bool last, bool *busy);

void collector_destroy(struct collector *collector);
