/*
 * Follows the processes that keep their heap records in a store, and turns the records of each into
 * a dump once it has ended. Their memory goes back to the system then, so a long build stays small.
 */
#pragma once

#include "jobs/heap/launches.h"
#include "jobs/run/child.h"
#include "jobs/run/store.h"

/* It is ready once the caller has set the first three. */
struct heap_collector {
    struct store *store;
    struct heap_dumps *dumps;
    const struct warnings *warnings;

    struct heap_launches launches;
    VECTOR(struct heap_member) members; /* in the order in which they started */
    VECTOR(size_t) running;             /* indexes of those that were there at the last look */
    struct map by_id;
    VECTOR(struct heap_death) deaths;
    struct map parents;     /* the pids that a collected process names as its parent's */
    uint64_t max_rss_bytes; /* the highest of any collected process */
    size_t dump_count;      /* of processes that were profiled */
};

/* Notes new processes, and collects those that have exited. */
MUST_CHECK struct error *heap_collector_poll(struct heap_collector *collector);

/* Collects all the rest, also those that were killed or still run, after the wait for `child`. */
MUST_CHECK struct error *heap_collector_finish(struct heap_collector *collector,
                                               const struct child *child);

void heap_collector_destroy(struct heap_collector *collector);
