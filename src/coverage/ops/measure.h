#pragma once

#include "base/warn.h"
#include "coverage/model/patch.h"
#include "coverage/model/project.h"

/*
 * Gives the project a file for each of the finished coverage's, with its exclusions, totals and
 * lines. The markers are read from each file's `local_path`. `patch` may be NULL.
 */
MUST_CHECK struct error *project_measure(struct project *project, struct coverage *coverage,
                                         const struct patch *patch,
                                         const struct warnings *warnings);
