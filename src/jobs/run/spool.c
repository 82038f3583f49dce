#include "jobs/run/spool.h"

#include "base/file.h"
#include "jobs/run/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

/*
 * With LLVM's runtime a forked child writes under its parent's pid, even after the parent's end. It
 * makes the folder again if need be, but fails if we remove that between its mkdir and its open.
 * So a folder goes only once it has been quiet for this long.
 */
static const double QUIET_SECONDS = 0.25;

struct spool_process {
    pid_t pid;
    struct run_process known; /* the serial is 0 until its folder is seen */
    const char *program;
    bool wrote;        /* into its present folder */
    bool was_silent;   /* a daemon that it forked may yet prove that wrong */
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
    spool->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(spool->watch, spool->folder, IN_CREATE);
    return NULL;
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

struct error *spool_expect(struct spool *spool, pid_t pid, const char *const *argv)
{
    AUTO(buffer) command = {0};
    for (; *argv; argv++)
        buffer_bytes(&command, *argv, strlen(*argv) + 1);
    TRY(buffer_check(&command));
    struct spool_process *const process = find_process(spool, pid);
    TRY_ALLOC(process);
    process->known.command = arena_copy_span(&spool->memory, buffer_contents(&command));
    TRY_ALLOC(process->known.command.data);
    return NULL;
}

/* /proc has the command and the program only while the process lives. */
static struct error *identify(struct spool *spool, struct spool_process *process)
{
    char path[32], program[PATH_MAX] = "";
    snprintf(path, sizeof(path), "/proc/%d/cmdline", process->pid);
    AUTO(file) command = {0};
    error_free(file_load(&command, path));
    snprintf(path, sizeof(path), "/proc/%d/exe", process->pid);
    if (command.contents.size == 0 || readlink(path, program, sizeof(program) - 1) <= 0)
        return NULL;
    process->known.command = arena_copy_span(&spool->memory, command.contents);
    process->program = arena_copy(&spool->memory, program, strlen(program) + 1);
    TRY_ALLOC(process->known.command.data && process->program);
    return NULL;
}

/* Under its new name a file gets no new writers: they start another. */
static struct error *move_files(struct spool *spool, const char *path,
                                const struct spool_process *process)
{
    CLEANUP(close_folder) DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        AUTO_FREE char *moved =
            format_path("%s/%d-%zu.profraw", spool->folder, process->pid, spool->serial++);
        TRY_ALLOC(moved);
        const struct spool_file file = {arena_copy(&spool->memory, moved, strlen(moved) + 1),
                                        process->known, process->program};
        TRY_ALLOC(file.path && vector_reserve(&spool->moved, spool->moved.count + 1));
        if (renameat(dirfd(folder), entry->d_name, AT_FDCWD, moved) == 0)
            spool->moved.items[spool->moved.count++] = file;
        else if (errno != ENOENT)
            return error_system(errno, "cannot move %s/%s", path, entry->d_name);
    }
    return NULL;
}

/* Its folder is gone. The pid may come again, for another process or for a late child. */
static struct error *retire(struct spool_process *process, bool ended, struct tally *tally)
{
    *process = (struct spool_process){.pid = process->pid,
                                      .known.command = process->known.command,
                                      .was_silent = ended && !process->wrote};
    return ended ? NULL : tally_lost_process(tally, LOSS_RUNNING, process->known.command);
}

static struct error *visit(struct spool *spool, struct spool_process *process, double now,
                           bool last, struct tally *tally)
{
    if (!process->known.serial) {
        process->known.serial = ++tally->serials;
        TRY(identify(spool, process));
    }
    if (!last && now < process->quiet_till)
        return NULL;
    const bool ended = process_has_ended(process->pid);
    if (!last && !ended)
        return NULL;
    AUTO_FREE char *path = format_path("%s/%d", spool->folder, process->pid);
    TRY_ALLOC(path);
    const size_t before = spool->moved.count;
    TRY(move_files(spool, path, process));
    const bool found = spool->moved.count > before;
    if (found) {
        tally->writers += !process->wrote;
        process->wrote = true;
        process->was_silent = false;
    }
    if (!last && (found || process->quiet_till == 0))
        process->quiet_till = now + QUIET_SECONDS;
    else if (rmdir(path) == 0 || last)
        return retire(process, ended, tally);
    return NULL;
}

/* The command may have removed the folder. The runtimes then make it again. */
static struct error *visit_all(struct spool *spool, double now, bool last, struct tally *tally)
{
    for (char events[4096]; read(spool->watch, events, sizeof(events)) > 0;) {
    }
    CLEANUP(close_folder) DIR *folder = opendir(spool->folder);
    if (!folder)
        return errno == ENOENT ? NULL : error_system(errno, "%s", spool->folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t pid;
        if (!span_to_u64(span_of(entry->d_name), 10, &pid) || pid == 0 || pid > INT_MAX)
            continue;
        struct spool_process *const process = find_process(spool, (pid_t)pid);
        TRY_ALLOC(process);
        TRY(visit(spool, process, now, last, tally));
    }
    return NULL;
}

struct error *spool_take(struct spool *spool, double now, bool last, struct tally *tally,
                         struct spool_files *files)
{
    TRY(visit_all(spool, now, last, tally));
    for (size_t i = spool->moved.count; i-- > 0;) {
        struct spool_file *const file = &spool->moved.items[i];
        if (!last && is_being_written(file->path))
            continue;
        TRY_ALLOC(vector_push(files, *file));
        *file = spool->moved.items[--spool->moved.count];
    }
    if (last)
        vector_for_each(process, &spool->processes)
            if (process->was_silent)
                TRY(tally_lost_process(tally, LOSS_NO_FILE, process->known.command));
    return NULL;
}

void spool_destroy(struct spool *spool)
{
    if (spool->folder) {
        close(spool->watch);
        if (!spool->is_needed)
            rmdir(spool->folder);
    }
    free(spool->folder);
    vector_destroy(&spool->moved);
    vector_destroy(&spool->processes);
    map_destroy(&spool->by_pid);
    arena_destroy(&spool->memory);
    *spool = (struct spool){0};
}
