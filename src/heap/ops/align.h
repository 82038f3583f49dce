/*
 * Finds the stacks of one profile among those of another, which may be of another build. Like
 * clang, it knows a frame by its function and its place within that, so that edits elsewhere in the
 * file, and building in another folder, do not matter.
 */
#pragma once

#include "heap/model/stacks.h"

/*
 * Sets `numbers[s]` to the number in `stacks` of each stack s of `base`, the empty one included.
 * Stacks without a counterpart are added.
 */
MUST_CHECK struct error *heap_align(struct heap_stacks *stacks, const struct heap_stacks *base,
                                    uint32_t *numbers);
