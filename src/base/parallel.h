#pragma once

#include "base/error.h"

#include <stddef.h>

/* How many threads `task_count` tasks get: at least 1. `requested` 0 means one for each CPU. */
unsigned parallel_width(unsigned requested, size_t task_count);

/* `worker` is below the width, and no two tasks with the same one run at once. */
typedef struct error *parallel_task(void *context, size_t index, unsigned worker);

/*
 * Runs the tasks 0 to `count` - 1 on up to `width` threads, the caller's among them, handing them
 * out in order. After an error it starts no more, and returns that of the earliest failed task.
 */
MUST_CHECK struct error *parallel_for(size_t count, unsigned width, parallel_task *task,
                                      void *context);
