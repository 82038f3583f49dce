/*
 * Finds the programs of a command that the profiler never saw, and the reason. The runtime records
 * each program that a process starts; one that left no records of its own went unseen.
 */
#pragma once

#include "jobs/heap/dumps.h"

struct heap_launch {
    struct span path;    /* ends in a NUL */
    struct span command; /* with a NUL after each word */
    uint64_t flags;      /* enum heap_launch_flag */
    uint32_t pid;        /* if it is known */
    uint64_t clock;      /* nanoseconds of CLOCK_MONOTONIC */
    bool was_seen;
    uint64_t cause; /* if it was not: one of HEAP_UNSEEN_FLAGS, once all is finished */
};

/* Zeroed, it is empty. */
struct heap_launches {
    VECTOR(struct heap_launch) launches;
    VECTOR(struct heap_arrival) arrivals;
    struct arena arena;
};

/* Notes the program that a process ran, and those that it started. */
MUST_CHECK struct error *heap_launches_note(struct heap_launches *all,
                                            const struct heap_snapshot *snapshot);

/* Notes the command itself, which has this pid. It is looked for in `search_path`, as by a shell.
 */
MUST_CHECK struct error *heap_launches_note_command(struct heap_launches *all,
                                                    const char *const *argv,
                                                    const char *search_path, uint32_t pid);

/*
 * Adds an empty dump for each unseen program, once all processes are noted. `own_files` is the
 * number of profiles that LLVM's runtime has written into the folder.
 */
MUST_CHECK struct error *heap_launches_finish(struct heap_launches *all, size_t own_files,
                                              struct heap_dumps *dumps);

void heap_launches_destroy(struct heap_launches *all);
