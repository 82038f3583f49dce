/* Gives the functions of a coverage their counts. */
#pragma once

#include "count/model/profile.h"
#include "coverage/model/coverage.h"

/*
 * Adds the counts in `profile`, the result of a merge, to the functions of the objects at the given
 * places in `coverage->objects`, or of all if `objects` is NULL. A function that several of them
 * hold gets the counts once. The profile is not needed afterwards.
 */
MUST_CHECK struct error *coverage_add_counts(struct coverage *coverage,
                                             const struct profile *profile, const size_t *objects,
                                             size_t object_count);
