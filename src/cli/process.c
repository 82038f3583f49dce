#include "cli/process.h"

#include "base/mapping_guard.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* The write then fails with EFBIG, and gets the same clean-up as on a full disk. */
static void on_file_size_limit(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
}

/* Inputs are mapped, and a page past the end of a file cannot be read. */
static void on_lost_page(int signal, siginfo_t *info, void *context)
{
    static const char message[] = "error: an input was cut short while it was being read\n"
                                  "note: try again once the programs that write it have ended\n";
    (void)signal, (void)context;
    if (mapping_guard_patch(info->si_addr))
        return;
    (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
    _exit(EXIT_FAILURE);
}

static bool handle_unless_set(int signal, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action;
    if (sigaction(signal, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return false;
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO;
    return sigaction(signal, &action, NULL) == 0;
}

void prepare_process(void)
{
    /* Inputs come and go; giving their memory back each time would only fault it in again. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    handle_unless_set(SIGXFSZ, on_file_size_limit);
    if (handle_unless_set(SIGBUS, on_lost_page))
        mapping_guards_enable();
}
