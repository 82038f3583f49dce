/*
 * Adds up the heap profiles of several runs. Contexts with equal frames become one, with totals
 * summed and minima and maxima kept. The result does not depend on the order of the runs, and takes
 * no more memory for a run that brings no new context.
 */
#pragma once

#include "heap/model/profile.h"

/* Zeroed, it is ready for the first run. All runs must keep the same fields. */
struct heap_merger {
    /*
     * A run can have several contexts with equal frames: a loop was unrolled, say, or they differ
     * only in dropped frames. LLVM keeps those apart, and unless this is set, so do we as long as
     * there is only one run.
     */
    bool always_combine;

    bool keeps_all_peaks; /* no two processes share a stack, so each keeps its shares of its peak */

    bool combined; /* `total` has been through the maps below */
    struct heap_profile total;
    struct map context_map; /* by stack */
    struct map listed_map;  /* the pairs of a record and a context in it */
    struct map call_map;    /* by record and stack */
};

/* Counts `run` as `weight` runs, and empties it. After an error the total is of no use. */
MUST_CHECK struct error *heap_merger_add(struct heap_merger *merger, struct heap_profile *run,
                                         uint64_t weight);

/* Moves the total to `profile`, which the caller then destroys. */
MUST_CHECK struct error *heap_merger_finish(struct heap_merger *merger,
                                            struct heap_profile *profile);

void heap_merger_destroy(struct heap_merger *merger);
