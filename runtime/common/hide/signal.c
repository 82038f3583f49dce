/* As sigaction.c. It also serves a handler that ends with signal(n, SIG_DFL) and raise(n). */
#include "common/libc.h"
#include "common/signals.h"

__attribute__((weak)) sighandler_t signal(int sig, sighandler_t handler)
{
    __asm__(".hidden signal");
    const bool was_ours = pmrt_stands_in_for_default(sig);
    const sighandler_t old = pmrt_libc_signal(sig, handler);
    if (old != SIG_ERR && handler == SIG_DFL)
        pmrt_stand_in_again(sig);
    return old != SIG_ERR && was_ours ? SIG_DFL : old;
}
