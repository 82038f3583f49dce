/*
 * Finds the stacks of one profile among those of another, which may be of another build. A frame is
 * known by its function and the name of its file, so that building in another folder does not
 * matter. Within a function that has changed, calls are paired in their order, as a diff pairs
 * lines, so that lines added above a call do not matter either.
 */
#pragma once

#include "heap/model/profile.h"

/*
 * Sets `numbers[s]` to the number in `profile` of each stack s of `base`, the empty one included.
 * Stacks without a counterpart are added.
 */
MUST_CHECK struct error *heap_align(struct heap_profile *profile, const struct heap_profile *base,
                                    uint32_t *numbers);
