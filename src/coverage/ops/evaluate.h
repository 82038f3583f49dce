/* From a function's counters to the counts of all its slots. */
#pragma once

#include "base/error.h"
#include "coverage/model/mapping.h"

/* Fills `counts` as LLVM does: arithmetic wraps, so a negative difference is a huge count. */
void mapping_evaluate_wrapping(const struct mapping *mapping, const uint64_t *counters,
                               uint64_t *counts);

/*
 * Fills `counts`. Races, longjmp() and fork() can make a difference negative. It then sets
 * `*is_inconsistent`, and gives that slot what the counters themselves prove, or else 0.
 */
MUST_CHECK struct error *mapping_evaluate(const struct mapping *mapping, const uint64_t *counters,
                                          uint64_t *counts, bool *is_inconsistent);
