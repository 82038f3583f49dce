/* The calls that hide/ stands in for, as the module would have reached them without us. */
#pragma once

#include <signal.h>

int pmrt_libc_sigaction(int number, const struct sigaction *action, struct sigaction *old);
sighandler_t pmrt_libc_signal(int number, sighandler_t handler);
