/*
 * As sigaction.c and signal.c, but for a dynamically linked program, whose libraries call these
 * too. This file is an archive of its own, because a library must not export such names.
 */
#include "common/libc.h"
#include "common/signals.h"

#define EXPORTED __attribute__((weak, visibility("default")))

PMRT_FIND_LIBC_CALLS_AT_START;

static int own_sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    return pmrt_hiding_sigaction(sig, act, oact);
}

static sighandler_t own_signal(int sig, sighandler_t handler)
{
    return pmrt_hiding_signal(pmrt_libc_signal, sig, handler);
}

EXPORTED __typeof__(sigaction) sigaction __attribute__((alias("own_sigaction")));
EXPORTED __typeof__(signal) signal __attribute__((alias("own_signal")));

/* The link flags ask for this name. */
const void *const pmrt_exported_calls[2] = {own_sigaction, own_signal};
