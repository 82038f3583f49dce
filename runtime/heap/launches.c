/*
 * What a process knows of others: the programs that it starts, and the signals that end its
 * children. From these the supervisor can tell which processes it missed, and which crashed.
 */
#include "common/files.h"
#include "common/kernel.h"
#include "common/text.h"
#include "heap/dump.h"
#include "heap/next.h"
#include "heap/process.h"
#include "heap/shards.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/resource.h>

#define PRELOAD_NAME "libprofmill_heap_preload.so"

struct command {
    const char *file;
    bool searches_path;
    char *const *arguments, *const *environment;
};

static uint64_t what_is_missing(char *const *environment)
{
    const char *preload = pmh_variable(environment, "LD_PRELOAD");
    return (pmh_variable(environment, HEAP_STORE_VARIABLE) ? 0U : HEAP_LAUNCH_WITHOUT_STORE) |
           (preload && strstr(preload, PRELOAD_NAME) ? 0U : HEAP_LAUNCH_WITHOUT_PRELOAD);
}

/* Stores the absolute path of `name` in a folder of `size` bytes. Shells try many that fail. */
static bool is_program(char path[PATH_MAX], const char *folder, size_t size, const char *name)
{
    size_t start = 0;
    if (*(size > 0 ? folder : name) != '/' && pmrt_absolute_path("", path, PATH_MAX) == 0)
        start = strlen(path);
    struct pmrt_text text = pmrt_text_in(path + start, PATH_MAX - start);
    pmrt_append_bytes(&text, folder, size);
    pmrt_append_bytes(&text, "/", size > 0);
    pmrt_append_bytes(&text, name, strlen(name));
    return !text.overflowed && pmrt_syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

static bool find_program(char path[PATH_MAX], const struct command *command)
{
    if (!command->searches_path || strchr(command->file, '/'))
        return is_program(path, "", 0, command->file);
    for (const char *folder = pmh_variable(environ, "PATH") ?: "/bin:/usr/bin";; folder++) {
        const size_t size = strcspn(folder, ":");
        if (is_program(path, folder, size, command->file))
            return true;
        folder += size;
        if (*folder == '\0')
            return false;
    }
}

static struct heap_launch_record *add_launch(const char *path, const struct command *command,
                                             uint64_t flags)
{
    if (!pmh_records_are_in_store() || !shard_enter())
        return NULL;
    const size_t size = pmh_command_text(NULL, path, command->arguments);
    struct heap_launch_record *launch =
        pmh_record_begin(HEAP_RECORD_LAUNCH, 0, sizeof *launch + size);
    if (launch) {
        launch->ms = pmh_clock_read_ms();
        launch->flags = flags | what_is_missing(command->environment);
        launch->text_size = pmh_command_text(launch->text, path, command->arguments);
        pmh_record_finish();
    }
    shard_leave();
    return launch;
}

struct attempt {
    struct heap_launch_record *launch;
    bool is_ending; /* of this process */
};

static __attribute__((noinline)) struct attempt begin(struct command command, bool replaces_process)
{
    pmh_prepare();
    char path[PATH_MAX];
    const int errno_before = errno;
    struct attempt attempt = {0};
    const bool is_found =
        pmh_is_recording() && command.file && !pmrt_is_confined && find_program(path, &command);
    attempt.is_ending = (is_found || pmrt_is_confined) && replaces_process && pmh_is_own_process();
    if (is_found)
        attempt.launch = add_launch(path, &command, attempt.is_ending ? 0 : HEAP_LAUNCH_IN_CHILD);
    if (attempt.is_ending)
        pmh_dump(BEFORE_EXEC);
    errno = errno_before;
    return attempt;
}

/* All of these calls return 0 if they return at all after success. */
static int finish(struct attempt attempt, int result)
{
    if (result != 0 && attempt.launch)
        attempt.launch->flags |= HEAP_LAUNCH_FAILED;
    if (attempt.is_ending)
        pmh_dump_withdraw();
    return result;
}

OVERRIDE int execve(const char *path, char *const argv[], char *const envp[])
{
    const struct attempt attempt = begin((struct command){path, false, argv, envp}, true);
    return finish(attempt, pmh_next.execve(path, argv, envp));
}

OVERRIDE int execvpe(const char *file, char *const argv[], char *const envp[])
{
    const struct attempt attempt = begin((struct command){file, true, argv, envp}, true);
    return finish(attempt, pmh_next.execvpe(file, argv, envp));
}

OVERRIDE int execv(const char *path, char *const argv[])
{
    const struct attempt attempt = begin((struct command){path, false, argv, environ}, true);
    return finish(attempt, pmh_next.execv(path, argv));
}

OVERRIDE int execvp(const char *file, char *const argv[])
{
    const struct attempt attempt = begin((struct command){file, true, argv, environ}, true);
    return finish(attempt, pmh_next.execvp(file, argv));
}

/* The kernel gives the new program this name for its file. */
static struct attempt begin_at(int fd, const char *path, char *const argv[], char *const envp[])
{
    char name[PATH_MAX];
    struct pmrt_text text = pmrt_text_in(name, sizeof name);
    if (fd != AT_FDCWD && *path != '/')
        pmrt_append(&text, "/dev/fd/%d%s", fd, *path ? "/" : "");
    pmrt_append(&text, "%s", path);
    return begin((struct command){name, false, argv, envp}, true);
}

OVERRIDE int fexecve(int fd, char *const argv[], char *const envp[])
{
    const struct attempt attempt = begin_at(fd, "", argv, envp);
    return finish(attempt, pmh_next.fexecve(fd, argv, envp));
}

OVERRIDE int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    const struct attempt attempt = begin_at(fd, path, argv, envp);
    return finish(attempt, pmh_next.execveat(fd, path, argv, envp, flags));
}

static UNSEEN int exec_list(struct command command, const char *first, va_list *rest,
                            bool takes_environment)
{
    va_list copy;
    va_copy(copy, *rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(*rest, char *);
    command.arguments = arguments;
    command.environment = takes_environment ? va_arg(*rest, char *const *) : environ;
    const struct attempt attempt = begin(command, true);
    __typeof__(&execve) next = command.searches_path ? pmh_next.execvpe : pmh_next.execve;
    return finish(attempt, next(command.file, arguments, command.environment));
}

#define DEFINE_EXEC_LIST(name, file, searches_path, takes_environment)                       \
    OVERRIDE int name(const char *(file), const char *arg, ...)                              \
    {                                                                                        \
        va_list rest;                                                                        \
        va_start(rest, arg);                                                                 \
        const int result = exec_list((struct command){file, searches_path, NULL, NULL}, arg, \
                                     &rest, takes_environment);                              \
        va_end(rest);                                                                        \
        return result;                                                                       \
    }

DEFINE_EXEC_LIST(execl, path, false, false)
DEFINE_EXEC_LIST(execle, path, false, true)
DEFINE_EXEC_LIST(execlp, file, true, false)

#define DEFINE_SPAWN(name, searches_path)                                                          \
    OVERRIDE int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,     \
                      const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
    {                                                                                              \
        const struct attempt attempt =                                                             \
            begin((struct command){file, searches_path, argv, envp}, false);                       \
        return finish(attempt, pmh_next.name(pid, file, actions, attributes, argv, envp));         \
    }

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

/* These two start the shell through libc's inner calls. It is dynamic, so only one thing can fail.
 */
static void note_shell(const char *command)
{
    pmh_prepare();
    char *const arguments[] = {"sh", "-c", (char *)command, NULL};
    if (command && what_is_missing(environ))
        begin((struct command){"/bin/sh", false, arguments, environ}, false);
}

OVERRIDE int system(const char *command)
{
    note_shell(command);
    return pmh_next.system(command);
}

OVERRIDE FILE *popen(const char *command, const char *modes)
{
    note_shell(command);
    return pmh_next.popen(command, modes);
}

static void note_death(pid_t pid, int signal_number, uint64_t max_rss_bytes)
{
    if (!pmh_records_are_in_store() || !shard_enter())
        return;
    struct heap_death_record *death = pmh_record_begin(HEAP_RECORD_DEATH, 0, sizeof *death);
    if (death) {
        death->ms = pmh_clock_read_ms();
        death->pid = (uint32_t)pid;
        death->signal = (uint32_t)signal_number;
        death->max_rss_bytes = max_rss_bytes;
        pmh_record_finish();
    }
    shard_leave();
}

static UNSEEN pid_t wait_for(pid_t pid, int *status, int options, struct rusage *usage)
{
    pmh_prepare();
    int own_status = 0;
    status = status ?: &own_status;
    struct rusage own_usage;
    usage = usage ?: &own_usage;
    const pid_t child = pmh_next.wait4(pid, status, options, usage);
    if (child > 0 && WIFSIGNALED(*status))
        note_death(child, WTERMSIG(*status), (uint64_t)usage->ru_maxrss * KIB);
    return child;
}

OVERRIDE pid_t wait(int *stat_loc)
{
    return wait_for(-1, stat_loc, 0, NULL);
}

OVERRIDE pid_t waitpid(pid_t pid, int *stat_loc, int options)
{
    return wait_for(pid, stat_loc, options, NULL);
}

OVERRIDE pid_t wait3(int *stat_loc, int options, struct rusage *usage)
{
    return wait_for(-1, stat_loc, options, usage);
}

OVERRIDE pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage)
{
    return wait_for(pid, stat_loc, options, usage);
}

OVERRIDE int waitid(idtype_t idtype, id_t id, siginfo_t *infop, int options)
{
    pmh_prepare();
    const int result = pmh_next.waitid(idtype, id, infop, options);
    if (result == 0 && infop && infop->si_pid > 0 && !(options & WNOWAIT) &&
        (infop->si_code == CLD_KILLED || infop->si_code == CLD_DUMPED))
        note_death(infop->si_pid, infop->si_status, 0);
    return result;
}
