#include "cli/process.h"

#include "base/cleanup.h"
#include "base/mapping_guard.h"
#include "base/pages.h"
#include "base/parallel.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MMAP_THRESHOLD = 32 << 20, /* the highest that glibc allows */
    THREADS_PER_ARENA = 4,
};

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

/*
 * Page faults are a quarter of the time that it takes to merge one large profile. So the heap is
 * grown ahead, and asks for huge pages past its first megabyte, which is all that small jobs touch.
 */
static void grow_heap_with_huge_pages(void)
{
    enum {
        SMALL_PART = 1 << 20,
        LARGE_PART = MMAP_THRESHOLD - SMALL_PART,
    };
    char *volatile small = malloc(SMALL_PART); /* volatile, or the compiler drops the call */
    AUTO_FREE char *large = malloc(LARGE_PART);
    prefer_huge_pages(large, LARGE_PART);
    free(small);
}

void prepare_process(void)
{
    /* Inputs come and go; giving their memory back each time would only fault it in again. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, 2 * MMAP_THRESHOLD);
    /* Only malloc's first arena has the huge pages. Sharing it saves a tenth of a short job. */
    mallopt(M_ARENA_MAX, (int)(parallel_width(0, SIZE_MAX) - 1) / THREADS_PER_ARENA + 1);
    grow_heap_with_huge_pages();
    handle_unless_set(SIGXFSZ, on_file_size_limit);
    if (handle_unless_set(SIGBUS, on_lost_page))
        mapping_guards_enable();
}
