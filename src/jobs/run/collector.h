/*
 * Hands the profiles of a command's processes to a sink while the command runs. A file is deleted
 * once the sink has taken it, and only then.
 */
#pragma once

#include "base/warn.h"
#include "jobs/run/spool.h"

#include <pthread.h>

/* The caller makes the spool, sets the sink and the warnings, and zeroes the rest. */
struct collector {
    struct spool spool;
    struct run_sink sink;
    const struct warnings *warnings;

    struct tally tally;
    size_t profiles;         /* that the sink took */
    size_t kept_files;       /* in the spool's folder, because it did not */
    struct map binaries;     /* a set of fingerprints */
    bool command_was_stored; /* the command itself kept its counters in the store */
    pthread_mutex_t lock;
};

/*
 * Hands over what has become final; with `last`, all that is left. `*busy` tells whether there was
 * any. After an error, collect no more.
 */
MUST_CHECK struct error *collector_collect(struct collector *collector, bool last, bool *busy);

void collector_destroy(struct collector *collector);
