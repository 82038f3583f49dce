#include "cli/process.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* The write then fails with EFBIG, and gets the same clean-up as on a full disk. */
static void on_file_size_limit(int signal)
{
    (void)signal;
}

/* Inputs are mapped, and a page past the end of a file cannot be read. */
static void on_lost_page(int signal)
{
    static const char message[] = "error: an input was cut short while it was being read\n"
                                  "note: try again once the programs that write it have ended\n";
    (void)signal;
    (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
    _exit(EXIT_FAILURE);
}

static void handle_unless_set(int signal, void (*handler)(int))
{
    struct sigaction action;
    if (sigaction(signal, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return;
    action.sa_handler = handler;
    sigaction(signal, &action, NULL);
}

void prepare_process(void)
{
    /* Inputs come and go; giving their memory back each time would only fault it in again. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    handle_unless_set(SIGXFSZ, on_file_size_limit);
    handle_unless_set(SIGBUS, on_lost_page);
}
