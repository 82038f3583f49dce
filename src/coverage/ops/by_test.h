#pragma once

#include "coverage/model/project.h"
#include "coverage/ops/count_store.h"

/* Fills the `tests` of a measured project and of its files, from the store's test log. */
MUST_CHECK struct error *project_add_tests(struct project *project,
                                           const struct count_store *store);
