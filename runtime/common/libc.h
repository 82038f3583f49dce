/* The calls that hide/ stands in for, as the module would have reached them without us. */
#pragma once

#include <signal.h>

int pmrt_libc_sigaction(int number, const struct sigaction *action, struct sigaction *old);
sighandler_t pmrt_libc_signal(int number, sighandler_t handler);

/*
 * Looks them up ahead of their first use. A lookup clears dlerror, waits for the loader's lock and
 * is unsafe in a signal handler, so it must not happen within a call that the program makes.
 */
void pmrt_find_libc_calls(void);

#define PMRT_FIND_LIBC_CALLS_AT_START                                                              \
    static void (*const find_at_start)(void) __attribute__((used, section(".init_array.00100"))) = \
        pmrt_find_libc_calls
