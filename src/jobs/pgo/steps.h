/* What the passes of a PGO job share. */
#pragma once

#include "jobs/pgo/pgo.h"

/* Announces the next step, which errors then name. */
void pgo_step(struct pgo_job *job, const char *title);

/* Passes an error of a user's command through, and keeps that command's output for the user. */
MUST_CHECK struct error *pgo_keep_output(struct pgo_job *job, struct error *error);

/* Starts the zeroed `build`, and runs the project's build in it. It stays active. */
MUST_CHECK struct error *pgo_build(struct pgo_job *job, struct build_job *build,
                                   struct build_options options);

/* A script for sh that runs training command `index` with its output in the job's log. */
MUST_CHECK struct error *pgo_training_script(struct pgo_job *job, size_t index,
                                             const char **script);

/* An error, with the command's output, unless `status` is 0. */
MUST_CHECK struct error *pgo_check_training(struct pgo_job *job, size_t index, int status);

/* Ends a build whose results are not the last, so that the next one compiles everything again. */
MUST_CHECK struct error *pgo_end_pass(struct build_job *build);
