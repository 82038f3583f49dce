/*
 * Continuous mode: the program counts straight into a mapped profile, so that nothing is lost
 * however it ends. Code compiled for it adds a bias to every counter's address; we set the bias.
 *
 * A forked child needs its parent's counts, and nobody else's (fork.h). So a process has its
 * counters to itself: it claims its pool, and a child gets another pool, file or profile.
 */
#pragma once

#include "profile/destination.h"

/* Whether the module was compiled for it. */
bool pmrt_can_map(const struct module *module);

/* Counts into the destination from now on, or reports an error and returns false. */
bool pmrt_map_counters(struct destination *destination, const struct module *module);

bool pmrt_is_mapped(void);

/* Moves into the file what was counted without the bias: before it was set, or read. */
void pmrt_move_unmapped_counts(const struct module *module);

void pmrt_mapped_before_fork(const struct module *module);
/* If the child can get no counters of its own, it shares its parent's, as with LLVM's runtime. */
void pmrt_mapped_in_child(struct destination *destination, const struct module *module);

/* Leaves the pool to other processes. The counters stay mapped. */
void pmrt_mapped_finish(const struct module *module);
