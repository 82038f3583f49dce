/*
 * Where the dumps of supervised processes go: a folder with a file for each. Those that the disk
 * has no room for stay in memory, so that a full disk costs no part of the report.
 */
#pragma once

#include "common/inputs.h"
#include "format/heap_snapshot.h"

/* Zeroed, it keeps all dumps in memory. */
struct heap_dumps {
    char *folder;   /* absolute, since a command may change its own */
    bool is_kept;   /* the folder is the user's */
    struct map ids; /* the run_id of each dump */

    size_t held_count;
    int held;                /* a memfd with the dumps that are in no file, once there is one */
    struct error *not_saved; /* why the first of those is not */
};

/* Makes the folder that the user has named, which must be new or empty. */
MUST_CHECK struct error *heap_dumps_keep_in(struct heap_dumps *dumps, const char *folder);

MUST_CHECK struct error *heap_dumps_add(struct heap_dumps *dumps,
                                        const struct heap_snapshot *snapshot);

/* Adds an empty dump for a program that could not be profiled. `command` has NUL after each word.
 */
MUST_CHECK struct error *heap_dumps_add_unseen(struct heap_dumps *dumps, struct span command,
                                               struct heap_extension extension);

/*
 * Deletes the files that processes have written by themselves, if a later dump covers the same run.
 * Returns the number of their other files in `*own_files`.
 */
MUST_CHECK struct error *heap_dumps_drop_superseded(const struct heap_dumps *dumps,
                                                    size_t *own_files);

/* Adds the folder's files and the dumps in memory, which hold as long as `dumps` does. */
MUST_CHECK struct error *heap_dumps_list(const struct heap_dumps *dumps, struct inputs *inputs);

/* Fails if the user's folder lacks dumps. */
MUST_CHECK struct error *heap_dumps_check_kept(const struct heap_dumps *dumps);

/* The files stay. */
void heap_dumps_destroy(struct heap_dumps *dumps);

/* How the files start that runtimes write by themselves. */
#define HEAP_OWN_FILE_NAME "memprof.profraw"
