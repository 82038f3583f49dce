/*
 * Threads that race on a counter can make it wrap round. The other counts of its function are then
 * no good either, but those of the other functions in the run are.
 */
#pragma once

#include "base/warn.h"
#include "count/model/profile.h"

#include <pthread.h>

/* What was left out, until it can be reported. Starts zeroed. */
struct wrapped_log {
    pthread_mutex_t lock;
    VECTOR(struct error *) reports;
};

/* Takes the functions with a wrapped counter out of the profile of one run, from any thread. */
MUST_CHECK struct error *wrapped_drop(struct wrapped_log *log, struct profile *run,
                                      const char *source);

/* Names them, in an order that does not depend on the threads, and empties the log. */
void wrapped_log_report(struct wrapped_log *log, const struct warnings *warnings);

void wrapped_log_destroy(struct wrapped_log *log);
