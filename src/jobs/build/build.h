/*
 * Runs a project's own build with more compiler flags and with our runtimes, and edits nothing in
 * the project. While a job is active, this process's environment sends every call of clang or rustc
 * through `profmill wrap`, also where the build has stored the compiler's path.
 *
 *     AUTO(build_job) job = {0};
 *     TRY(build_job_start(&job, &options));
 *     TRY(build_job_run(&job, "make -B", NULL));
 *     ... run the tests, which may compile more: `make check` does, and so does `cargo test` ...
 *     TRY(build_job_finish(&job));
 *     ... job.binaries ...
 */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/vector.h"
#include "base/warn.h"

/* A link flag for instrumented builds; runtime/profile/ancestors.h says why. */
#define ASK_ANCESTORS "-Wl,-u,pmrt_ancestor_variable"

struct path_list VECTOR_OF(const char *);

/* For a sorted list. */
bool path_list_has(const struct path_list *paths, const char *path);

struct build_options {
    /* Each list ends in NULL. A NULL list adds nothing. */
    const char *const *clang_flags;
    const char *const *lto_flags; /* for those of clang's links that have -flto */
    const char *const *rustc_flags;
    /*
     * If set, the lines of a successful compiler's standard error that fit this pattern go to the
     * job's `messages`, and the others are dropped.
     */
    const char *message_pattern;
    /* If set, a real path with a final slash. Local functions are named by their file's path in it.
     */
    const char *source_root;
    const char *purpose; /* completes "nothing was compiled ...", as in "with coverage" */
    /*
     * Cargo builds in TARGET/profmill, and what is in its ordinary folder stays as it is. This is
     * for a command such as `cargo test`, which finds its own programs.
     */
    bool separate_cargo_target;
    const struct warnings *warnings;
};

/* Source-based coverage. The caller adds `warnings`, and maybe `separate_cargo_target`. */
extern const struct build_options build_for_coverage;

struct build_job {
    /* An update fills these. The paths are absolute, sorted and distinct. */
    struct path_list binaries; /* the programs and shared libraries that were linked and exist */
    struct path_list objects;  /* the object files that clang compiled */
    struct path_list stale;    /* inputs of links that date from before the job */
    struct path_list by_gcc;   /* what gcc built, without the flags */
    struct path_list messages; /* no paths: see `message_pattern` */
    size_t clang_compiles, rustc_compiles;
    size_t optimized_compiles; /* of both kinds */
    bool has_thin_lto;

    struct build_options options;
    char *folder; /* where the wrapped compilers find the flags and log their work */
    VECTOR(struct saved_variable) saved;
    struct path_list warnings; /* of the steps */
    struct path_list compilers;
    bool has_unmarked_crates;
    bool is_finished;
    struct file log;
    struct arena memory;
};

/* Whether the command is cargo itself, and so builds what it runs. `argv` ends in NULL. */
bool is_cargo_command(const char *const *argv);

/* Changes the environment until the job is finished or destroyed. `job` is zeroed. */
MUST_CHECK struct error *build_job_start(struct build_job *job,
                                         const struct build_options *options);

/*
 * Runs `command` with sh, and fails if it does. Its output goes to the file `log`, or to our
 * standard error if that is NULL. Programs that it runs on the way leave no profiles.
 */
MUST_CHECK struct error *build_job_run(struct build_job *job, const char *command, const char *log);

/* Reads what the compilers have done so far. Fails, with the way out, if nothing got the flags. */
MUST_CHECK struct error *build_job_update(struct build_job *job);

/*
 * Restores the environment, and updates. Warns of code that was linked without the flags: objects
 * that were up to date, or that gcc compiled.
 */
MUST_CHECK struct error *build_job_finish(struct build_job *job);

/* The oldest LLVM release among the compilers of an updated job; 0 if they do not say. */
MUST_CHECK struct error *build_job_release(const struct build_job *job, unsigned *release);

/*
 * Dates the job's objects and binaries back, so that the project's next build makes them again and
 * does not take instrumented code for its own. The binaries stay usable.
 */
void build_job_outdate(const struct build_job *job);

/* A job that was not finished, as after a failure, is outdated first. */
void build_job_destroy(struct build_job *job);
