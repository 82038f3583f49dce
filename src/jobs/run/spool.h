/*
 * A temporary folder that instrumented processes write to, and from which their files are taken
 * once they are final.
 *
 *     FOLDER/PID/SIGNATURE.profraw     while the process lives
 *     FOLDER/PID-SERIAL.profraw        once it is taken
 *
 * No two processes share a file, so LLVM's runtime never merges across address space layouts, which
 * loses call targets, and a kill in mid-write spoils only that process's own counts. The runtimes
 * make the PID folder at start-up, so one that stays empty tells of a process that wrote nothing.
 */
#pragma once

#include "base/map.h"
#include "common/inputs.h"

#include <sys/types.h>

struct spool_tally {
    size_t writers; /* processes that left a file */
    size_t silent;  /* that ended without one */
    size_t running; /* that had not ended at the last take */
};

struct spool {
    char *folder;
    struct spool_tally tally;

    VECTOR(struct spool_process) processes;
    struct map by_pid;
    VECTOR(char *) moved; /* out of their PID folders, but perhaps still open */
    size_t serial;
};

/* Makes the folder, in `parent`. */
MUST_CHECK struct error *spool_create(struct spool *spool, const char *parent);

/* The value for LLVM_PROFILE_FILE, from malloc(). */
char *spool_pattern(const struct spool *spool, bool continuous);

/*
 * Adds the files that have become final to `files`, each once; with `last`, all that are left. The
 * caller deletes them. `now` is in seconds.
 */
MUST_CHECK struct error *spool_take(struct spool *spool, double now, bool last,
                                    struct inputs *files);

/* Removes the folder if it is empty. */
void spool_destroy(struct spool *spool);
