/*
 * Dumps for programs that never exit. A thread of our own writes them, so that the signal handler
 * only has to wake it, and intervals need no signal that would interrupt the program's calls.
 */
#include "common/files.h"
#include "common/text.h"
#include "heap/dump.h"
#include "heap/process.h"
#include "heap/settings.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <time.h>

static sem_t requests;

static void request_dump(int signal_number)
{
    (void)signal_number;
    const int errno_before = errno;
    sem_post(&requests);
    errno = errno_before;
}

/* Whether the program's threads, the first one too, have all called pthread_exit. */
static bool is_alone(void)
{
    enum {
        LINKS_WITH_TWO_THREADS = 4
    }; /* the first thread lingers as a zombie */
    struct stat status;
    return stat("/proc/self/task", &status) == 0 && status.st_nlink == LINKS_WITH_TWO_THREADS &&
           stat("/proc/self/cwd", &status) != 0 && errno == ENOENT;
}

static void *serve_dumps(void *unused)
{
    const uint64_t interval = pmh_settings.shared.heap_dump_interval;
    for (uint64_t seconds = 0; !is_alone();) {
        struct timespec deadline = {0};
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec++;
        const bool requested = sem_clockwait(&requests, CLOCK_MONOTONIC, &deadline) == 0;
        if (requested || (errno == ETIMEDOUT && ++seconds == interval)) {
            seconds = 0;
            pmh_dump(IN_BACKGROUND);
        }
    }
    return unused;
}

static void listen_for(int signal_number)
{
    const struct sigaction action = {.sa_handler = request_dump, .sa_flags = SA_RESTART};
    if (sigaction(signal_number, &action, NULL) != 0)
        pmrt_message(WARNING, "ignoring heap_dump_signal: signal %d cannot be caught",
                     signal_number);
}

void pmh_start_dump_thread(void)
{
    static bool is_listening; /* a forked child keeps the handler that the program left it */
    const struct pmrt_options *options = &pmh_settings.shared;
    if (!options->heap_dump_signal && !options->heap_dump_interval)
        return;
    const struct pmrt_saved_state saved = pmrt_block_signals(); /* which the thread inherits */
    sem_init(&requests, 0, 0);
    if (options->heap_dump_signal && !is_listening)
        listen_for(options->heap_dump_signal);
    is_listening = true;
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, serve_dumps, NULL);
    if (error)
        pmrt_message(WARNING, "cannot start the thread for heap dumps: %s", strerrordesc_np(error));
    else
        pthread_detach(thread);
    pmrt_restore_state(saved);
}
