/*
 * Shows the module the default action where our handler stands in for it. Each file here is weak,
 * hidden and an archive member of its own, so any other definition of its name wins.
 */
#include "common/libc.h"
#include "common/signals.h"

__attribute__((weak)) int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    __asm__(".hidden sigaction"); /* whatever visibility libc's header declares */
    const bool was_ours = oact && pmrt_stands_in_for_default(sig);
    const bool to_default = act && act->sa_handler == SIG_DFL;
    if (pmrt_libc_sigaction(sig, act, oact) != 0)
        return -1;
    if (was_ours)
        *oact = (struct sigaction){.sa_handler = SIG_DFL};
    if (to_default)
        pmrt_stand_in_again(sig);
    return 0;
}
