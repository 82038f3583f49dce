/* The life of a profiled process: start, fork, unloading code, and the ways it can end. */
#pragma once

#include "heap/base.h"

/* Maps the shadow and fills in pmh_next. Calls after the first do nothing, as for pmh_start. */
void pmh_prepare(void);
void pmh_start(char *const *environment);

/* Starts the thread that dumps on a signal or at intervals, if the options ask for either. */
void pmh_start_dump_thread(void);
