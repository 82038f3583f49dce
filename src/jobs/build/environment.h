/* The environment of an active build job. */
#pragma once

#include "jobs/build/build.h"

/* Sends the compilers of this process's children to the job's steps. */
MUST_CHECK struct error *build_environment_enter(struct build_job *job);

/* Sets a variable until build_environment_leave(). */
MUST_CHECK struct error *build_environment_set(struct build_job *job, const char *name,
                                               const char *value);

/* Undoes all but the first `kept` changes. */
void build_environment_leave(struct build_job *job, size_t kept);
