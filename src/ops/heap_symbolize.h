/* Turns the raw dumps of one process into a heap profile. */
#pragma once

#include "base/file.h"
#include "ops/heap_binaries.h"

struct heap_symbolize_counts {
    uint64_t contexts; /* in the dumps, those included that had no frame left */
    uint64_t cut_stacks;
};

struct heap_run {
    const struct file *file;
    const struct heap_dump *dumps; /* see heap_raw_run_length() */
    size_t dump_count;
};

/* Fills an empty `profile`, in the order in which LLVM would, and adds to `counts`. */
MUST_CHECK struct error *heap_symbolize(struct heap_binaries *binaries, struct heap_run run,
                                        struct heap_profile *profile,
                                        struct heap_symbolize_counts *counts);
