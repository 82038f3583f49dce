/* Reads the heap profiles of a report. */
#pragma once

#include "common/inputs.h"
#include "heap/ops/load.h"

/*
 * Fills a zeroed `profile`. Errors name the file. If `skipped` is not NULL, a bad input gets a
 * warning and is counted there, as long as another one is good.
 */
MUST_CHECK struct error *heap_read_inputs(const struct inputs *inputs,
                                          const struct heap_load_options *options, size_t *skipped,
                                          struct heap_profile *profile);
