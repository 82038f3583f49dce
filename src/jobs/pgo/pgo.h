/*
 * The whole loop of profile-guided optimization, around a project's own build: build with
 * instrumentation, train, merge, build with the profile, and show that the profile was used.
 */
#pragma once

#include "base/file.h"
#include "base/warn.h"
#include "jobs/build/build.h"
#include "jobs/merge/merge.h"
#include "jobs/pgo/hints.h"
#include "jobs/pgo/measure.h"
#include "jobs/pgo/static_names.h"
#include "jobs/pgo/usage.h"
#include "jobs/wrap/call.h"

struct pgo_options {
    const char *build; /* this and the other commands are for sh */
    const char *const *trainings;
    size_t training_count;
    const char *measure; /* or NULL */
    uint64_t runs;       /* of `measure`, for each of the two builds */
    const char *output;
    bool context_sensitive;
    bool heap;
    void (*on_step)(unsigned number, unsigned count, const char *title);
    const struct warnings *warnings;
};

struct pgo_job {
    /* The results. They are valid once `has_built` is set, which can be so after an error. */
    bool has_built;
    struct profile_usage usage, context_usage;
    size_t uninstrumented_files; /* of which the profile knows nothing */
    struct static_names static_names;
    struct word_list clang_flags, rustc_flags; /* that repeat the last build; empty if not used */
    struct speedup speedup;                    /* has no runs unless it was measured */
    bool has_hints;                            /* with it, the next two are valid */
    struct hint_sites hints;
    struct cold_thresholds thresholds;

    struct file failed_output; /* of the command that an error is about */

    struct pgo_options options;
    struct merge_result profile;
    struct heap_profile heap; /* the same data, with names and places */
    struct saved_build plain;
    unsigned release; /* of the compilers' LLVM */
    char *folder;
    const char *log;
    unsigned step, step_count;
    const char *step_title;
    struct arena memory;
};

/* `job` is zeroed. An error names its step. The profile is written whole, after the last build. */
MUST_CHECK struct error *pgo_run(struct pgo_job *job, const struct pgo_options *options);

void pgo_job_destroy(struct pgo_job *job);
