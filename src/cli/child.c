#include "cli/child.h"

#include "base/clock.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const double GRACE_SECONDS = 5;

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* Returns a signalfd, or -1. */
static int take_over_signals(sigset_t *old_mask)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
        sigaddset(&watched, passed_on[i]);
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGPIPE); /* a closed standard error must not cost the profile */
    sigprocmask(SIG_BLOCK, &blocked, old_mask);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the kernel throws exit statuses away */
    return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Returns an errno value. posix_spawn() would leave the command with two signals ignored. */
static int spawn(pid_t *pid, const char *const *argv, const sigset_t *mask)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    *pid = fork();
    if (*pid == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], (char *const *)argv);
        (void)!write(report[1], &errno, sizeof(errno));
        _exit(STATUS_CANNOT_RUN);
    }
    int failure = *pid < 0 ? errno : 0;
    close(report[1]);
    if (read(report[0], &failure, sizeof(failure)) > 0)
        waitpid(*pid, NULL, 0);
    close(report[0]);
    return failure;
}

struct error *child_start(struct child *child, const char *const *argv)
{
    sigset_t old_mask;
    const int signals = take_over_signals(&old_mask);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans come to us, so that we can wait for them */
    pid_t pid = 0;
    const int failure = signals < 0 ? errno : spawn(&pid, argv, &old_mask);
    if (!failure) {
        *child = (struct child){.pid = pid, .signals = signals};
        return NULL;
    }
    if (signals >= 0)
        close(signals);
    *child = (struct child){.ended = true,
                            .status = failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN};
    return error_system(failure, "cannot run %s", argv[0]);
}

/* The terminal signals the whole process group, except that a hangup goes to the session leader. */
static bool command_has_it_too(const struct child *child, const struct signalfd_siginfo *info)
{
    if (info->ssi_code != SI_KERNEL)
        return (pid_t)info->ssi_pid == child->pid;
    return info->ssi_signo != SIGHUP || getsid(0) != getpid();
}

static void pass_on_signals(struct child *child)
{
    struct signalfd_siginfo info;
    while (read(child->signals, &info, sizeof(info)) == sizeof(info)) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        if (child->ended)
            child->deadline = 0; /* the user will not wait for the rest */
        else if (!command_has_it_too(child, &info))
            kill(child->pid, (int)info.ssi_signo);
    }
}

/* Returns whether any process is left. */
static bool reap(struct child *child)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != child->pid || child->ended)
            continue;
        child->ended = true;
        child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        child->status = child->signal ? STATUS_SIGNAL_BASE + child->signal : WEXITSTATUS(status);
        child->deadline = seconds_now() + GRACE_SECONDS;
    }
    return pid == 0;
}

bool child_poll(struct child *child, int timeout_ms)
{
    if (child->ended) {
        const int left_ms = (int)MAX(0, (child->deadline - seconds_now()) * 1000 + 1);
        timeout_ms = timeout_ms < 0 ? left_ms : MIN(timeout_ms, left_ms);
    }
    poll(&(struct pollfd){child->signals, POLLIN, 0}, 1, timeout_ms);
    pass_on_signals(child);
    if (!reap(child))
        return false;
    child->left_behind = child->ended && seconds_now() >= child->deadline;
    return !child->left_behind;
}

void child_wait(struct child *child)
{
    while (child_poll(child, -1)) {
    }
}

int child_pass_on_status(const struct child *child)
{
    if (child->signal) {
        fflush(NULL);
        prctl(PR_SET_DUMPABLE, 0); /* our core file must not replace the command's */
        signal(child->signal, SIG_DFL);
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, child->signal);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(child->signal);
    }
    return child->status;
}

void child_destroy(struct child *child)
{
    if (child->pid)
        close(child->signals);
    *child = (struct child){0};
}
