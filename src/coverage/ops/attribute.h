/* Gives the counts of a sum to the functions of the objects that wrote it. */
#pragma once

#include "coverage/model/coverage.h"
#include "coverage/ops/count_store.h"

/*
 * Adds `sum` to its `objects`. Where those have different functions of one name and hash, nothing
 * tells which of them ran: the counts are dropped from the sum, with a warning.
 */
MUST_CHECK struct error *attribute_sum(struct coverage *coverage, struct binary_sum *sum,
                                       const struct warnings *warnings);
