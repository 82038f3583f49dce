/*
 * The run job starts a command, and hands over the raw profile of each of its instrumented
 * processes as that ends:
 *
 *     const struct run_options options = {.argv = argv, .sink = run_sink_into(&merge),
 *                                         .warnings = &warnings};
 *     AUTO(run_job) job = {0};
 *     TRY(run_job_execute(&job, &options));
 *     TRY(run_job_check_profiles(&job));
 *     ... job.child.status, run_lost_counts(&job), run_summary(&job, &line) ...
 *
 * A program may execute several jobs, one after the other. From the first on, the signals that
 * child.h names no longer stop it.
 */
#pragma once

#include "base/buffer.h"
#include "base/warn.h"
#include "jobs/merge/merge.h"
#include "jobs/run/child.h"
#include "jobs/run/collector.h"

struct run_options {
    const char *const *argv;        /* ends in NULL */
    const char *const *environment; /* NULL, or "NAME=VALUE" to set and "NAME" to unset, and NULL */
    struct run_sink sink;
    const struct warnings *warnings; /* hears of bad files at once, and of each loss at the end */
};

struct run_job {
    struct child child; /* how the command ended; child_pass_on_status() makes that our end too */
    struct collector collector;
};

/* The sink that adds everything to one sum. */
struct run_sink run_sink_into(struct merge_job *merge);

/*
 * Runs the command to its end. `job` is zeroed. A command that fails is no error here, but one that
 * cannot start is. After an error, the sink has `job->collector.profiles` whole profiles.
 */
MUST_CHECK struct error *run_job_execute(struct run_job *job, const struct run_options *options);

/* Fails, with the cause as far as it is known, if the sink got no profile. */
MUST_CHECK struct error *run_job_check_profiles(const struct run_job *job);

/* Whether some counts are known to be missing. Lost value profiles are not counts. */
bool run_lost_counts(const struct run_job *job);

/* Appends, for instance, "3 processes and 1 binary; lost: 1 damaged file". */
void run_summary(const struct run_job *job, struct buffer *out);

/* Writes the sum. The profiles in it are gone, so if that fails it tries the temporary folder. */
MUST_CHECK struct error *run_job_write(const struct run_job *job, const char *path,
                                       const struct buffer *bytes);

void run_job_destroy(struct run_job *job);
