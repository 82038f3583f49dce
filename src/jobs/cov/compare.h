/* Sets a measured project beside its past. */
#pragma once

#include "jobs/cov/cov.h"

/* Finds what was lost and gained since the job's baseline. */
MUST_CHECK struct error *compare_with_baseline(struct cov_job *job);

/* Warns of source files in the job's patch that no binary has, and that no gate can see. */
MUST_CHECK struct error *warn_of_unmeasured_changes(struct cov_job *job);
