#include "jobs/run/child.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const double GRACE_SECONDS = 5;

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
    SECOND_SIGNAL_MS = 20, /* `timeout` signals its command first, and then the whole group */
};

/* Fields of /proc/PID/stat, counted from 1. */
enum {
    STAT_CHILD_FAULTS = 11,
    STAT_IGNORED_SIGNALS = 33,
    STAT_CAUGHT_SIGNALS = 34,
};

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* The signals that were blocked before the first command, and that every command starts with. */
static sigset_t original_mask;

/* Returns a signalfd, or -1. */
static int take_over_signals(void)
{
    static bool taken_before;
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
        sigaddset(&watched, passed_on[i]);
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGPIPE); /* a closed standard error must not cost the profile */
    sigprocmask(SIG_BLOCK, &blocked, taken_before ? NULL : &original_mask);
    taken_before = true;
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the kernel throws exit statuses away */
    return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

/*
 * A signal does not say whether it was sent to us or to our process group, in which case the
 * command has it already. The witness is an idle process in the group, with the signals blocked.
 * Asked for a signal's number, it answers whether it got that signal too.
 */
static _Noreturn void be_witness(int socket)
{
    prctl(PR_SET_NAME, "(group witness)"); /* so that `pkill profmill` does not pass for a group */
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (int number; read(STDIN_FILENO, &number, sizeof(number)) == sizeof(number);) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        const struct timespec patience = {.tv_nsec = SECOND_SIGNAL_MS * 1000000L};
        const bool got_it = sigtimedwait(&asked, NULL, &patience) == number;
        (void)!write(STDIN_FILENO, &got_it, sizeof(got_it));
    }
    _exit(0);
}

static void start_witness(struct child *child)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    const pid_t pid = fork();
    if (pid == 0)
        be_witness(ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return;
    }
    child->witness = pid;
    child->to_witness = ends[0];
}

static void end_witness(struct child *child)
{
    if (!child->witness)
        return;
    close(child->to_witness);
    kill(child->witness, SIGKILL);
    waitpid(TAKE(child->witness), NULL, 0);
}

static bool was_sent_to_group(const struct child *child, int number)
{
    bool got_it = false;
    return child->witness && send(child->to_witness, &number, sizeof(number), MSG_NOSIGNAL) > 0 &&
           read(child->to_witness, &got_it, sizeof(got_it)) > 0 && got_it;
}

static _Noreturn void become_command(const char *const *argv, const char *const *environment,
                                     int parent)
{
    char go;
    (void)!read(parent, &go, sizeof(go));
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    for (; environment && *environment; environment++) {
        if (strchr(*environment, '='))
            putenv((char *)*environment);
        else
            unsetenv(*environment);
    }
    execvp(argv[0], (char *const *)argv);
    (void)!write(parent, &errno, sizeof(errno));
    _exit(STATUS_CANNOT_RUN);
}

/*
 * Returns an errno value. posix_spawn() would leave the command with two signals ignored. The
 * witness comes into being after the command, but before that can handle a signal.
 */
static int spawn(struct child *child, const char *const *argv, const char *const *environment)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        become_command(argv, environment, ends[1]);
    }
    int failure = child->pid < 0 ? errno : 0;
    close(ends[1]);
    start_witness(child);
    shutdown(ends[0], SHUT_WR);
    if (read(ends[0], &failure, sizeof(failure)) > 0)
        waitpid(child->pid, NULL, 0);
    close(ends[0]);
    return failure;
}

struct error *child_start(struct child *child, const char *const *argv,
                          const char *const *environment)
{
    const int signals = take_over_signals();
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans come to us, so that we can wait for them */
    *child = (struct child){.signals = signals, .was_alone = true};
    const int failure = signals < 0 ? errno : spawn(child, argv, environment);
    if (!failure)
        return NULL;
    end_witness(child);
    if (signals >= 0)
        close(signals);
    *child = (struct child){.ended = true,
                            .status = failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN};
    return error_system(failure, "cannot run %s", argv[0]);
}

static void pass_on(const struct child *child, const struct signalfd_siginfo *info)
{
    const int number = (int)info->ssi_signo;
    bool has_it = info->ssi_code != SI_KERNEL && (pid_t)info->ssi_pid == child->pid;
    if (was_sent_to_group(child, number)) {
        /* If we got it both alone and with the group, the second is still pending. */
        sigset_t same;
        sigemptyset(&same);
        sigaddset(&same, number);
        sigtimedwait(&same, NULL, &(struct timespec){0});
        has_it |= getpgid(child->pid) == getpgrp();
    }
    if (!has_it)
        kill(child->pid, number);
}

static void pass_on_signals(struct child *child)
{
    struct signalfd_siginfo info;
    while (read(child->signals, &info, sizeof(info)) == sizeof(info)) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        if (child->ended)
            child->deadline = 0; /* the user will not wait for the rest */
        else
            pass_on(child, &info);
    }
}

/*
 * Any child that the ended process waited for has added its page faults to the process's. Others
 * come to us, unless it had the kernel reap them, by ignoring SIGCHLD or through a handler's flag.
 */
static bool had_no_ended_child(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    AUTO(file) status = {0};
    error_free(file_load(&status, path));
    const char *const name_end =
        status.contents.size ? memrchr(status.contents.data, ')', status.contents.size) : NULL;
    if (!name_end)
        return false;
    struct span rest = span_from(status.contents, (size_t)(name_end - status.contents.data)), field;
    uint64_t fields[STAT_CAUGHT_SIGNALS + 1] = {0};
    for (size_t number = 2; number < ARRAY_SIZE(fields); number++) {
        span_cut(&rest, ' ', &field);
        if (!span_to_u64(field, 10, &fields[number]))
            fields[number] = UINT64_MAX;
    }
    const uint64_t not_default = fields[STAT_IGNORED_SIGNALS] | fields[STAT_CAUGHT_SIGNALS];
    return fields[STAT_CHILD_FAULTS] == 0 && !(not_default >> (SIGCHLD - 1) & 1);
}

static void read_last_name(struct child *child)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/comm", child->pid);
    AUTO(file) name = {0};
    error_free(file_load(&name, path));
    if (name.contents.size > 0)
        memcpy(child->last_name, name.contents.data,
               MIN(name.contents.size, PROCESS_NAME_SIZE) - 1);
}

static void note_end(struct child *child, const siginfo_t *info)
{
    child->ended = true;
    child->signal = info->si_code == CLD_EXITED ? 0 : info->si_status;
    child->status = child->signal ? STATUS_SIGNAL_BASE + child->signal : info->si_status;
    child->deadline = seconds_now() + GRACE_SECONDS;
    child->was_alone &= had_no_ended_child(child->pid);
    read_last_name(child); /* while /proc still has it */
    struct rusage usage = {0};
    wait4(child->pid, NULL, 0, &usage);
    child->max_rss_bytes = (uint64_t)usage.ru_maxrss * 1024;
    end_witness(child);
}

/* Returns whether any process is left. */
static bool reap(struct child *child)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
            return false;
        if (info.si_pid == 0)
            return true;
        if (info.si_pid == child->witness) {
            end_witness(child);
            continue;
        }
        if (info.si_pid == child->pid && !child->ended) {
            note_end(child, &info);
        } else {
            child->was_alone = false;
            waitpid(info.si_pid, NULL, 0);
        }
    }
}

bool child_poll(struct child *child, int timeout_ms, int wake)
{
    if (child->ended) {
        const int left_ms = (int)MAX(0, (child->deadline - seconds_now()) * 1000 + 1);
        timeout_ms = timeout_ms < 0 ? left_ms : MIN(timeout_ms, left_ms);
    }
    struct pollfd events[] = {{child->signals, POLLIN, 0}, {wake, POLLIN, 0}};
    poll(events, ARRAY_SIZE(events), timeout_ms);
    pass_on_signals(child);
    if (!reap(child))
        return false;
    child->left_behind = child->ended && seconds_now() >= child->deadline;
    child->was_alone &= !child->left_behind;
    return !child->left_behind;
}

void child_wait(struct child *child)
{
    while (child_poll(child, -1, -1)) {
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
    end_witness(child);
    if (child->pid)
        close(child->signals);
    *child = (struct child){0};
}

bool process_has_ended(pid_t pid)
{
    struct pollfd process = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    if (process.fd < 0)
        return kill(pid, 0) != 0 && errno == ESRCH;
    const bool ended = poll(&process, 1, 0) > 0;
    close(process.fd);
    return ended;
}
