/* Counts can be added up only if they count the same things. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* How the inputs so far were instrumented. Starts zeroed. */
struct instrumentation {
    uint64_t variant;
    char *source; /* the first of them */
};

/* Accepts another input, or gives an ERROR_CONFLICT that names one file of each sort. */
MUST_CHECK struct error *instrumentation_admit(struct instrumentation *known, uint64_t variant,
                                               const char *source);

/* Fails if two profiles of one file, with these variants, cannot be added up. */
MUST_CHECK struct error *instrumentation_check_parts(uint64_t first, uint64_t second);

void instrumentation_destroy(struct instrumentation *known);
