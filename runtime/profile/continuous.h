/*
 * Continuous mode: the program counts straight into a mapped profile, so that nothing is lost
 * however it ends. Code compiled for it adds a bias to every counter's address; we set the bias.
 */
#pragma once

#include "profile/destination.h"

/* Whether the module was compiled for it. */
bool pmrt_can_map(const struct module *module);

/*
 * Counts into the destination from now on, or reports an error and returns false. With `in_place`
 * the new file takes the addresses of the old, which also redirects functions that are running.
 */
bool pmrt_map_counters(struct destination *destination, const struct module *module, bool in_place);

bool pmrt_is_mapped(void);

/* Moves into the file what was counted without the bias: before it was set, or read. */
void pmrt_move_unmapped_counts(const struct module *module);
