/*
 * Turns the timestamps in a temporal raw file into traces. The profiles of a program and its
 * libraries make one trace; a binary that comes again is a later run, and starts the next.
 */
#pragma once

#include "count/codec/raw_binary.h"

struct raw_timeline {
    VECTOR(struct first_call) calls;
    struct map binaries; /* by fingerprint */
    struct trace_set traces;
};

/* `view` is a run of `binary`. Does nothing unless it is temporal. */
MUST_CHECK struct error *raw_timeline_add(struct raw_timeline *timeline,
                                          const struct raw_binary *binary,
                                          const struct raw_view *view);

/* Completes `traces`. */
MUST_CHECK struct error *raw_timeline_end_trace(struct raw_timeline *timeline);

void raw_timeline_destroy(struct raw_timeline *timeline);
