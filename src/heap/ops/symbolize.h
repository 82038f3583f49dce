/* Turns the raw dumps of one process into a heap profile. */
#pragma once

#include "base/file.h"
#include "heap/ops/selection.h"
#include "heap/ops/site_growth.h"

struct heap_run {
    const struct file *file;
    const char *path;
    const struct heap_dump *dumps; /* see heap_raw_run_length() */
    size_t dump_count;
    const struct heap_selection *selection;
    heap_growth_finder *find_growth; /* optional */
};

/*
 * Fills an empty `profile`, in the order in which LLVM would. It stays empty if the selection
 * leaves the process out. Threads may share `binaries`.
 */
MUST_CHECK struct error *heap_symbolize(struct heap_binaries *binaries, struct heap_run run,
                                        struct heap_profile *profile);
