/*
 * Hands the profiles of a command's processes to a sink while the command runs. A file is deleted
 * once the sink has taken it, and only then.
 */
#pragma once

#include "base/warn.h"
#include "jobs/run/spool.h"
#include "jobs/run/stored_processes.h"

#include <pthread.h>

/* The caller makes the spool and the store, sets the sink and the warnings, and zeroes the rest. */
struct collector {
    struct spool spool;
    struct stored_processes stored;
    struct run_sink sink;
    const struct warnings *warnings;

    struct tally tally;
    size_t profiles;                         /* that the sink took */
    size_t kept_files;                       /* in the spool's folder, because it did not */
    struct map binaries;                     /* a set of fingerprints */
    VECTOR(struct profile_builder) builders; /* one for each thread */
    pthread_mutex_t lock;
};

enum collection {
    COLLECT_FINAL,      /* the profiles that will not change any more */
    COLLECT_ALL,        /* all that are left, since every process has ended */
    COLLECT_ALL_SO_FAR, /* the same, although some process still runs */
};

/* `*busy` tells whether there was anything. After an error, collect no more. */
MUST_CHECK struct error *collector_collect(struct collector *collector, enum collection what,
                                           bool *busy);

void collector_destroy(struct collector *collector);
