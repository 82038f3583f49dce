/* Writing a profile when a signal is about to end the program. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Static storage for one runtime's hook. Set `write` and leave the rest zero. */
struct pmrt_signal_hook {
    /*
     * Runs in a signal handler on any thread, with all signals blocked and perhaps only 4 KiB of
     * stack. It must not call malloc, nor wait forever for a lock that this thread may hold.
     */
    void (*write)(void);
    uint64_t signals; /* if only some are wanted: a mask, with bit 0 for signal 1 */
    void (*handler)(int, siginfo_t *, void *);
    struct pmrt_signal_hook *next;
};

/*
 * From now on, a signal whose default action ends the program first calls the hooks of all runtimes
 * in all modules, and then ends the program as it would have. A signal that the program handles or
 * ignores stays the program's. Call it at start-up, if the write_on_signal option is set.
 */
void pmrt_watch_signals(struct pmrt_signal_hook *hook);

/*
 * A program must not see our handler: Python and Rust, for two, install theirs only in place of the
 * default action. So the files in hide/ stand in for libc's calls within the module, through these.
 */
int pmrt_hiding_sigaction(int sig, const struct sigaction *act, struct sigaction *oact);
sighandler_t pmrt_hiding_signal(__typeof__(signal) *libc_signal, int sig, sighandler_t handler);
/* For _exit: calls the hooks if a handler of a fatal signal seems to be running. */
void pmrt_write_if_in_handler(void);

/* Call this before the hook's module is unloaded. It does nothing if the hook is not in use. */
void pmrt_unwatch_signals(struct pmrt_signal_hook *hook);
