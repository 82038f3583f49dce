/* Decides which of the records that the objects hold are functions of the report. */
#pragma once

#include "base/warn.h"
#include "coverage/model/coverage.h"

/*
 * Fills the coverage's lists of instantiations and files, and warns of functions whose counts are
 * stale or contradict each other.
 */
MUST_CHECK struct error *coverage_finish(struct coverage *coverage,
                                         const struct warnings *warnings);
