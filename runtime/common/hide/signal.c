/* As sigaction.c. It also serves a handler that ends with signal(n, SIG_DFL) and raise(n). */
#include "common/libc.h"
#include "common/signals.h"

PMRT_FIND_LIBC_CALLS_AT_START;

__attribute__((weak)) sighandler_t signal(int sig, sighandler_t handler)
{
    __asm__(".hidden signal");
    return pmrt_hiding_signal(pmrt_libc_signal, sig, handler);
}
