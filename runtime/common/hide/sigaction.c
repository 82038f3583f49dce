/*
 * Shows the module the default action where our handler stands in for it. Each file here is weak,
 * hidden and an archive member of its own, so any other definition of its name wins.
 */
#include "common/libc.h"
#include "common/signals.h"

PMRT_FIND_LIBC_CALLS_AT_START;

__attribute__((weak)) int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    __asm__(".hidden sigaction"); /* whatever visibility libc's header declares */
    return pmrt_hiding_sigaction(sig, act, oact);
}
