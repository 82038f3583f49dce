/*
 * A temporary folder for the processes that write files, as those with LLVM's runtime do. Their
 * files are taken from it once they are final.
 *
 *     FOLDER/PID/SIGNATURE.profraw     while the process lives
 *     FOLDER/PID-SERIAL.profraw        once it is taken
 *
 * No two processes share a file, so LLVM's runtime never merges across address space layouts, which
 * loses call targets, and a kill in mid-write spoils only that process's own counts. The runtimes
 * make the PID folder at start-up, so one that stays empty tells of a process that wrote nothing.
 */
#pragma once

#include "jobs/run/tally.h"

#include <sys/types.h>

struct spool_file {
    const char *path;
    struct run_process process;
    const char *program; /* that the process ran, or NULL if it had ended before we looked */
};

struct spool_files VECTOR_OF(struct spool_file);

struct spool {
    char *folder;
    bool is_needed; /* by processes that still run; were it gone, any user could make it anew */
    int watch;      /* becomes readable when a process makes its folder; may be -1 */

    VECTOR(struct spool_process) processes;
    struct map by_pid;
    struct spool_files moved; /* out of their PID folders, but perhaps still open */
    size_t serial;
    struct arena memory;
};

/* Makes the folder, in `parent`. */
MUST_CHECK struct error *spool_create(struct spool *spool, const char *parent);

/* Gives the command of a process that may end before /proc can tell it. */
MUST_CHECK struct error *spool_expect(struct spool *spool, pid_t pid, const char *const *argv);

/*
 * Adds the files that have become final to `files`, each once; with `last`, all that are left. The
 * caller deletes them. `now` is in seconds.
 */
MUST_CHECK struct error *spool_take(struct spool *spool, double now, bool last, struct tally *tally,
                                    struct spool_files *files);

/* Removes the folder if it is empty and not needed. */
void spool_destroy(struct spool *spool);
