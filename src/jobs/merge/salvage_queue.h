/*
 * Truncated inputs wait here while the others are read, because those may have the names that a
 * truncated file has lost. See count/ops/salvage.h.
 */
#pragma once

#include "count/ops/merger.h"
#include "jobs/merge/reading.h"

#include <pthread.h>

struct salvage_queue {
    bool enabled;
    const char *way_out; /* otherwise: how to enable it, for a note on the errors */
    pthread_mutex_t lock;
    VECTOR(struct cut_input) inputs;
};

/* Keeps `error`, which came from reading `input`, if salvage applies; otherwise returns it. */
MUST_CHECK struct error *salvage_queue_offer(struct salvage_queue *queue, const struct input *input,
                                             struct span contents, struct error *error);

/*
 * Adds what is intact of each input in the queue, and says what that was. The failure mode rules
 * on any other damage, and on a result with nothing in it.
 */
MUST_CHECK struct error *salvage_queue_finish(struct salvage_queue *queue, struct merger *merger,
                                              const struct inputs *inputs,
                                              const struct reading_options *options);

void salvage_queue_destroy(struct salvage_queue *queue);
