/*
 * Runs a command and collects a heap profile of each of its processes, however they end.
 *
 *     AUTO(heap_run_job) job = {0};
 *     TRY(heap_run_execute(&job, &options));
 *     ... load job.inputs; job.child tells how the command ended ...
 *
 * Every process gets our runtime through LD_PRELOAD, and keeps its records in a store. In a program
 * that was built with -fmemory-profile the library stands back. Our linked runtime then uses the
 * same store, and LLVM's writes a file.
 */
#pragma once

#include "jobs/heap/dumps.h"
#include "jobs/run/child.h"

struct heap_run_options {
    const char *const *argv;        /* ends in NULL */
    const char *const *environment; /* optional, as for child_start() */
    const char *keep;               /* optional: a new or empty folder for the raw files */
    const struct warnings *warnings;
};

struct heap_run_job {
    struct child child;
    struct inputs inputs; /* the raw profiles, which last as long as the job */
    struct heap_dumps dumps;
    char *temporary_folder;
    bool spares_files; /* for the caller to set: those in `dumps.folder` outlive the job */
};

/* `job` is zeroed. If no process could be profiled, the error says why. */
MUST_CHECK struct error *heap_run_execute(struct heap_run_job *job,
                                          const struct heap_run_options *options);

void heap_run_job_destroy(struct heap_run_job *job);
