#pragma once

#include "base/warn.h"
#include "coverage/model/patch.h"
#include "coverage/model/project.h"

struct view;

/* Lets a report use a file's view while it exists, since making it is most of a report's cost. */
typedef struct error *view_visitor(const struct project *project, struct project_file *file,
                                   const struct view *view);

/*
 * Gives the project a file for each of the finished coverage's, with its exclusions, totals and
 * lines. The markers are read from each file's `local_path`. `patch` and `visit` may be NULL.
 */
MUST_CHECK struct error *project_measure(struct project *project, struct coverage *coverage,
                                         const struct patch *patch, view_visitor *visit,
                                         const struct warnings *warnings);
