/* Names the process behind a raw dump, and tells whether the user has asked for it. */
#pragma once

#include "heap/ops/binaries.h"

/* Zeroed, it takes all processes together. */
struct heap_selection {
    /* Each is a pid, the name of a program, or a wildcard pattern for the whole command. */
    const char *const *patterns;
    size_t pattern_count;
    bool apart; /* each process gets a frame of its own, under all of its stacks */
};

/*
 * Sets the `command`, `program` and `pid` of a zeroed `process`. Where the dump does not say, they
 * come from the binary that was matched, and from the name of the file at `path`.
 */
MUST_CHECK struct error *heap_process_identify(const struct heap_dump *dump,
                                               const struct heap_layout *layout, const char *path,
                                               struct heap_process *process);

bool heap_selection_takes(const struct heap_selection *selection,
                          const struct heap_process *process);

/* Sets `*stack` to one of just a frame that stands for the process. */
MUST_CHECK struct error *heap_process_stack(const struct heap_process *process, uint64_t run_id,
                                            struct heap_stacks *stacks, uint32_t *stack);
