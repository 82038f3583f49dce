/* `merge --salvage`: truncated inputs are put aside while the others are read, and then taken up.
 */
#pragma once

#include "cli/merge_inputs.h"
#include "count/ops/merger.h"

#include <pthread.h>

struct salvage_queue {
    bool enabled;
    pthread_mutex_t lock;
    VECTOR(struct cut_input) inputs;
};

/* Keeps `error`, which came from reading `input`, if salvage applies; otherwise returns it. */
MUST_CHECK struct error *salvage_queue_offer(struct salvage_queue *queue, const struct input *input,
                                             struct span contents, struct error *error);

/* Says what it takes from each. `mode` rules on other damage, and on an empty result. */
MUST_CHECK struct error *salvage_queue_finish(struct salvage_queue *queue, struct merger *merger,
                                              const struct inputs *inputs, enum failure_mode mode);

void salvage_queue_destroy(struct salvage_queue *queue);
