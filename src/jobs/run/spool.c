#include "jobs/run/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * With LLVM's runtime a forked child writes under its parent's pid, even after the parent's end. It
 * makes the folder again if need be, but fails if we remove that between its mkdir and its open.
 * So a folder goes only once it has been quiet for this long.
 */
static const double QUIET_SECONDS = 0.25;

struct spool_process {
    pid_t pid;
    bool wrote;        /* into its present folder */
    bool was_silent;   /* and counted so; a daemon that it forked may yet prove that wrong */
    double quiet_till; /* 0 while it lives */
};

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

static char *format_path(const char *format, ...) PRINTF_LIKE(1, 2);

static char *format_path(const char *format, ...)
{
    char *path;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&path, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : path;
}

struct error *spool_create(struct spool *spool, const char *parent)
{
    AUTO_FREE char *absolute = realpath(parent, NULL);
    if (!absolute)
        return error_system(errno, "cannot make a folder in %s", parent);
    if (strchr(absolute, '%'))
        return error_new(ERROR_USAGE, "%s: the runtimes would take the %% for a pattern", absolute);
    AUTO_FREE char *folder = format_path("%s/profmill-run-XXXXXX", absolute);
    TRY_ALLOC(folder);
    if (!mkdtemp(folder))
        return error_system(errno, "cannot make a folder in %s", parent);
    spool->folder = TAKE(folder);
    return NULL;
}

/* %m keeps a program apart from its libraries, and makes forked writers take a lock. */
char *spool_pattern(const struct spool *spool, bool continuous)
{
    return format_path("%s/%%p/%%m%s.profraw", spool->folder, continuous ? "%c" : "");
}

/* Unlike kill(), a pidfd also knows a process that its parent has not waited for. */
static bool has_ended(pid_t pid)
{
    struct pollfd process = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    if (process.fd < 0)
        return kill(pid, 0) != 0 && errno == ESRCH;
    const bool ended = poll(&process, 1, 0) > 0;
    close(process.fd);
    return ended;
}

/* The kernel grants a read lease only if nobody has the file open, or mapped, for writing. */
static bool is_being_written(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    fcntl(descriptor, F_SETSIG, SIGURG); /* a broken lease would send the fatal SIGIO */
    const bool busy = fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(descriptor);
    return busy;
}

static struct spool_process *find_process(struct spool *spool, pid_t pid)
{
    size_t index = spool->processes.count;
    if (!map_find(&spool->by_pid, (uint64_t)pid, &index) &&
        !(vector_push(&spool->processes, (struct spool_process){.pid = pid}) &&
          map_add(&spool->by_pid, (uint64_t)pid, index)))
        return NULL;
    return &spool->processes.items[index];
}

/* Under its new name a file gets no new writers: they start another. */
static struct error *move_files(struct spool *spool, const char *path, pid_t pid)
{
    CLEANUP(close_folder) DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        AUTO_FREE char *moved =
            format_path("%s/%d-%zu.profraw", spool->folder, pid, spool->serial++);
        TRY_ALLOC(moved && vector_reserve(&spool->moved, spool->moved.count + 1));
        if (renameat(dirfd(folder), entry->d_name, AT_FDCWD, moved) == 0)
            spool->moved.items[spool->moved.count++] = TAKE(moved);
        else if (errno != ENOENT)
            return error_system(errno, "cannot move %s/%s", path, entry->d_name);
    }
    return NULL;
}

static void count_writer(struct spool_tally *tally, struct spool_process *process)
{
    tally->writers += !process->wrote;
    tally->silent -= TAKE(process->was_silent);
    process->wrote = true;
}

static void retire(struct spool_tally *tally, struct spool_process *process, bool ended)
{
    const bool silent = ended && !process->wrote;
    tally->silent += silent;
    tally->running += !ended;
    *process = (struct spool_process){.pid = process->pid, .was_silent = silent};
}

static struct error *visit(struct spool *spool, struct spool_process *process, double now,
                           bool last)
{
    if (!last && now < process->quiet_till)
        return NULL;
    const bool ended = has_ended(process->pid);
    if (!last && !ended)
        return NULL;
    AUTO_FREE char *path = format_path("%s/%d", spool->folder, process->pid);
    TRY_ALLOC(path);
    const size_t before = spool->moved.count;
    TRY(move_files(spool, path, process->pid));
    const bool found = spool->moved.count > before;
    if (found)
        count_writer(&spool->tally, process);
    if (!last && (found || process->quiet_till == 0))
        process->quiet_till = now + QUIET_SECONDS;
    else if (rmdir(path) == 0 || last)
        retire(&spool->tally, process, ended);
    return NULL;
}

/* The command may have removed the folder. The runtimes then make it again. */
static struct error *visit_all(struct spool *spool, double now, bool last)
{
    CLEANUP(close_folder) DIR *folder = opendir(spool->folder);
    if (!folder)
        return errno == ENOENT ? NULL : error_system(errno, "%s", spool->folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t pid;
        if (!span_to_u64(span_of(entry->d_name), 10, &pid) || pid == 0 || pid > INT_MAX)
            continue;
        struct spool_process *const process = find_process(spool, (pid_t)pid);
        TRY_ALLOC(process);
        TRY(visit(spool, process, now, last));
    }
    return NULL;
}

struct error *spool_take(struct spool *spool, double now, bool last, struct inputs *files)
{
    TRY(visit_all(spool, now, last));
    for (size_t i = spool->moved.count; i-- > 0;) {
        char **const path = &spool->moved.items[i];
        if (!last && is_being_written(*path))
            continue;
        TRY(inputs_add(files, span_of(*path), 1));
        free(*path);
        *path = spool->moved.items[--spool->moved.count];
    }
    return NULL;
}

void spool_destroy(struct spool *spool)
{
    if (spool->folder)
        rmdir(spool->folder);
    free(spool->folder);
    vector_for_each(path, &spool->moved)
        free(*path);
    vector_destroy(&spool->moved);
    vector_destroy(&spool->processes);
    map_destroy(&spool->by_pid);
    *spool = (struct spool){0};
}
