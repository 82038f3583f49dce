/* The life of a profiled process: start, fork, unloading code, and the ways it can end. */
#pragma once

#include "heap/base.h"

struct caller;

/* Fills in pmh_next. Calls after the first do nothing, as for pmh_start. */
void pmh_prepare(void);
/* It takes the arguments and the environment because it runs before libc has noted them. */
void pmh_start(char *const *arguments, char *const *environment);
/* Only tells the supervisor, or else the user, why there is no profile. */
void pmh_start_beside_sanitizer(char *const *arguments, char *const *environment);
/* The value of an environment variable, or NULL. */
const char *pmh_variable(char *const *environment, const char *name);

/* False in a child of vfork, which shares its parent's records. */
bool pmh_is_own_process(void);
/* Catches up with a fork that ran no handlers, such as _Fork or clone. */
void pmh_notice_fork(void);

/* For a request that the allocator could not meet. It ends the program if the options say so. */
void pmh_allocation_failed(size_t size, const struct caller *caller);

/* Starts the thread that dumps on a signal or at intervals, if the options ask for either. */
void pmh_start_dump_thread(void);
