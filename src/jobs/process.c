#include "jobs/process.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

/* Returns an errno value. */
static int spawn(pid_t *pid, const char *const *argv, struct process_streams streams)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int sources[] = {streams.input, streams.output, streams.errors};
    int failure = 0;
    for (int i = 0; i < 3 && !failure; i++)
        if (sources[i] != i)
            failure = posix_spawn_file_actions_adddup2(&actions, sources[i], i);
    if (!failure)
        failure = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Returns the signal that asked us to stop meanwhile, or 0. */
static int wait_for(pid_t pid, const sigset_t *watched, int *status)
{
    int stop = 0, raw = 0;
    while (waitpid(pid, &raw, WNOHANG) == 0) {
        /* Another thread may take the SIGCHLD, so the wait has an end. */
        siginfo_t info;
        const int signal = sigtimedwait(watched, &info, &(struct timespec){.tv_nsec = 100000000});
        if (signal < 0 || signal == SIGCHLD)
            continue;
        stop = signal;
        if (info.si_code != SI_KERNEL) /* a terminal signals the whole process group */
            kill(pid, signal);
    }
    *status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return stop;
}

struct error *process_run(const char *const *argv, struct process_streams streams, int *status)
{
    sigset_t watched, old_mask;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
        struct sigaction action;
        if (sigaction(stop_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, stop_signals[i]);
    }
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the kernel throws exit statuses away */
    pthread_sigmask(SIG_BLOCK, &watched, &old_mask);
    pid_t pid = 0;
    const int failure = spawn(&pid, argv, streams);
    const int stop = failure ? 0 : wait_for(pid, &watched, status);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    if (failure)
        return error_system(failure, "cannot run %s", argv[0]);
    return stop ? error_new(ERROR_SYSTEM, "stopped by a signal: %s", strsignal(stop)) : NULL;
}

struct error *process_check_status(const char *command, int status)
{
    return status ? error_new(ERROR_SYSTEM, "'%s' ended with status %d", command, status) : NULL;
}

struct error *process_run_shell(const char *command, struct process_streams streams)
{
    int status = 0;
    TRY(process_run((const char *const[]){"sh", "-c", command, NULL}, streams, &status));
    return process_check_status(command, status);
}

struct error *process_capture(const char *const *argv, unsigned streams, char **text, int *status)
{
    CLEANUP(close_descriptor) const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    CLEANUP(close_descriptor) const int kept = memfd_create("output", MFD_CLOEXEC);
    if (nothing < 0 || kept < 0)
        return error_system(errno, "cannot run %s", argv[0]);
    const struct process_streams chosen = {nothing, streams & CAPTURE_OUTPUT ? kept : nothing,
                                           streams & CAPTURE_ERRORS ? kept : nothing};
    int ended = 0;
    TRY(process_run(argv, chosen, &ended));
    if (status)
        *status = ended;
    AUTO(file) output = {0};
    lseek(kept, 0, SEEK_SET);
    TRY(file_load_descriptor(&output, kept, argv[0]));
    TRY_ALLOC(*text = strndup(output.contents.data, output.contents.size));
    return NULL;
}
