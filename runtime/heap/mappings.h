/*
 * The mappings that the program makes itself, through libc's mmap, mremap and sbrk. Anonymous ones
 * are counted under their stacks while they are accessible. Those of files are kept if they are
 * writable, as roots for the scan at exit.
 */
#pragma once

#include "heap/ranges.h"

/* Like pmh_peak_hold and pmh_peak_restart, for the mapped bytes. */
void pmh_mappings_hold(void);
void pmh_mappings_restart(void);
void pmh_mappings_after_fork(void);

/* Requires a stopped world. */
const struct ranges *pmh_mappings(void);
