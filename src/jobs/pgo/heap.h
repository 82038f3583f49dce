/* The steps that `pgo --heap` adds. */
#pragma once

#include "jobs/pgo/pgo.h"

/* Builds with the heap profiler and trains. The job's profile gains the heap data. */
MUST_CHECK struct error *pgo_collect_heap(struct pgo_job *job);

/* Adds the flags that use the heap data at `path` to the job's flags for clang. */
MUST_CHECK struct error *pgo_add_heap_flags(struct pgo_job *job, const char *path);

/* Trains the finished `build` once more, to see which blocks get a hint. */
MUST_CHECK struct error *pgo_check_hints(struct pgo_job *job, const struct build_job *build);
