/*
 * The job of `profmill cov`: from a command or from profiles to a measured project.
 *
 *     AUTO(cov_job) job = {0};
 *     TRY(cov_begin(&job, &options));
 *     TRY(cov_run(&job, &command));      or cov_read(&job, &inputs)
 *     TRY(cov_finish(&job));
 *     ... write reports of job.project ...
 */
#pragma once

#include "common/inputs.h"
#include "coverage/codec/lcov_read.h"
#include "coverage/model/patch.h"
#include "coverage/model/project.h"
#include "coverage/ops/gate.h"
#include "coverage/ops/measure.h"
#include "jobs/build/build.h"
#include "jobs/cov/binaries.h"
#include "jobs/cov/scope.h"
#include "jobs/run/run.h"

/* A string that is NULL asks for nothing. All that is pointed to outlives the job. */
struct cov_options {
    struct scope_options scope;
    struct text_list objects;
    struct text_list gates;
    const char *revision, *baseline;
    const char *save; /* a folder for the sum of each binary */
    bool by_test;
    bool allow_missing; /* a binary that ran and is not found is only a warning */
    view_visitor *on_view;
    const struct warnings *warnings;
};

struct cov_command {
    const char *const *argv; /* ends in NULL */
    const char *build;       /* for the shell, or NULL */
    bool mcdc;
};

/* It must not move once it has begun. */
struct cov_job {
    struct project project;
    struct run_job run; /* its child tells how the command ended */

    struct cov_options options;
    struct warnings warnings; /* the caller's, and each warning also becomes a project's note */
    bool out_of_memory;       /* in that callback */
    struct scope scope;
    VECTOR(struct gate) gates;
    struct patch patch;
    struct tracefile baseline;
    struct build_job build;
    VECTOR(const char *) clang_flags;
    bool has_built;
    struct count_store store;
    struct cov_binaries binaries;
    struct coverage coverage;
};

/* Checks all that can be checked before a long build: the gates, the revision and the baseline. */
MUST_CHECK struct error *cov_begin(struct cov_job *job, const struct cov_options *options);

/* Builds, if there is something to build, and runs the command. That it fails is no error. */
MUST_CHECK struct error *cov_run(struct cov_job *job, const struct cov_command *command);

MUST_CHECK struct error *cov_read(struct cov_job *job, struct inputs *inputs);

/* Finds the binaries, measures the project and judges the gates. */
MUST_CHECK struct error *cov_finish(struct cov_job *job);

void cov_job_destroy(struct cov_job *job);
