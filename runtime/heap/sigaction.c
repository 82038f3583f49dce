/*
 * Hides write_on_signal's handler from the program. Python and Rust, for two, install their own
 * handlers only where they find the default action.
 */
#include "common/signals.h"
#include "heap/next.h"
#include "heap/process.h"

/* For the runtimes in all modules. Protected, as one heap runtime can hide another. */
__attribute__((visibility("protected"))) int
__memprof_libc_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    pmh_prepare();
    return pmh_next.sigaction(number, action, old);
}

OVERRIDE int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    return pmrt_hiding_sigaction(sig, act, oact);
}

OVERRIDE sighandler_t signal(int sig, sighandler_t handler)
{
    pmh_prepare();
    return pmrt_hiding_signal(pmh_next.signal, sig, handler);
}
