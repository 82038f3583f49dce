#include "jobs/heap/snapshot.h"

#include "base/clock.h"
#include "format/store.h"
#include "jobs/heap/records.h"
#include "jobs/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A pid means something only within its namespace. */
struct identity {
    uint64_t pid, pid_namespace;
};

struct target {
    int pid;
    struct identity identity; /* as the process itself sees it */
    struct heap_dumps *dumps;
    bool is_found;
};

struct proc_path {
    char text[48];
};

static struct proc_path proc_path(int pid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
    return path;
}

static void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static struct identity identity_of(int pid)
{
    struct stat status;
    return (struct identity){process_status_number(pid, "NSpid") ?: (uint64_t)pid,
                             stat(proc_path(pid, "ns/pid").text, &status) == 0 ? status.st_ino : 0};
}

/* `pid` is the process's in our namespace, or 0 if that is unknown. */
static struct error *take(struct target *target, int memory, uint64_t position, int pid)
{
    AUTO(heap_records) records = {0};
    TRY(heap_records_read(&records, memory, position, seconds_now()));
    struct heap_extension *const process = &records.snapshot.extension;
    target->is_found = true;
    size_t unused;
    if (map_find(&target->dumps->ids, process->run_id, &unused))
        return NULL;
    if (process->ending == HEAP_ENDING_UNKNOWN)
        process->ending = HEAP_ENDING_RUNNING;
    if (pid)
        process->max_rss_bytes = MAX(process->max_rss_bytes, process_max_rss(pid));
    return heap_dumps_add(target->dumps, &records.snapshot);
}

static bool is_running(int memory, uint64_t position)
{
    struct heap_records_start start;
    return heap_records_peek(memory, position, &start) &&
           start.process.ending == HEAP_ENDING_UNKNOWN;
}

static bool is_target(const struct target *target, const struct store_process *process)
{
    return (uint64_t)process->pid == target->identity.pid &&
           (!process->pid_namespace || process->pid_namespace == target->identity.pid_namespace);
}

/* The supervisor empties the list of entries as it goes, so this looks at each allocation. */
static bool next_running(int memory, uint64_t *offset, struct store_entry *entry)
{
    for (;;) {
        const off_t data = lseek(memory, (off_t)(*offset + STORE_ALIGNMENT), SEEK_DATA);
        if (data < 0)
            return false;
        *offset = align_up((uint64_t)data, STORE_ALIGNMENT);
        if (is_running(memory, *offset + sizeof(*entry)))
            return pread(memory, entry, sizeof(*entry), (off_t)*offset) == sizeof(*entry);
    }
}

/* With `takes_all`, the target is the store's supervisor. */
static struct error *search_store(struct target *target, const char *path, bool takes_all)
{
    CLEANUP(close_descriptor) const int memory = open(path, O_RDWR | O_CLOEXEC);
    const uint64_t own_namespace = identity_of(getpid()).pid_namespace;
    uint64_t newest = 0; /* an older process with the target's pid has been killed */
    struct store_entry entry;
    for (uint64_t offset = 0; next_running(memory, &offset, &entry);) {
        const int pid = entry.process.pid_namespace == own_namespace ? entry.process.pid : 0;
        if (takes_all && !(pid && process_has_ended(pid)))
            TRY(take(target, memory, offset + sizeof(entry), pid));
        else if (!takes_all && is_target(target, &entry.process))
            newest = offset + sizeof(entry);
    }
    return newest ? take(target, memory, newest, target->pid) : NULL;
}

static struct error *search_stores_of(struct target *target, int supervisor)
{
    CLEANUP(globfree) glob_t descriptors = {0};
    TRY_ALLOC(glob(proc_path(supervisor, "fd/*").text, GLOB_NOSORT, NULL, &descriptors) !=
              GLOB_NOSPACE);
    for (size_t i = 0; i < descriptors.gl_pathc && !target->is_found; i++) {
        char link[64] = {0};
        if (readlink(descriptors.gl_pathv[i], link, sizeof(link) - 1) > 0 &&
            strcmp(link, "/memfd:profmill (deleted)") == 0)
            TRY(search_store(target, descriptors.gl_pathv[i], supervisor == target->pid));
    }
    return NULL;
}

/*
 * `heap run` adopts orphans, so it is an ancestor of even a daemon. The variable that names its
 * store would not do, since servers such as Redis write their titles over the environment.
 */
static struct error *search_ancestors(struct target *target)
{
    for (int pid = target->pid; pid && !target->is_found;
         pid = (int)process_status_number(pid, "PPid"))
        TRY(search_stores_of(target, pid));
    return NULL;
}

/* Without a supervisor, the records start at the start of some anonymous mapping. */
static struct error *search_memory(struct target *target)
{
    CLEANUP(close_descriptor)
    const int memory = open(proc_path(target->pid, "mem").text, O_RDWR | O_CLOEXEC);
    if (memory < 0)
        return error_note(error_system(errno, "cannot read its memory"),
                          "that takes the right to trace it. A process under 'profmill heap run' "
                          "can be read by the user who started that");
    AUTO(file) maps = {0};
    TRY(file_load(&maps, proc_path(target->pid, "maps").text));
    for (struct span rest = maps.contents, line, address; rest.size && !target->is_found;) {
        span_cut(&rest, '\n', &line);
        uint64_t position;
        struct heap_records_start start;
        if (span_contains(line, SPAN(" rw-p ")) && !span_contains(line, SPAN("/")) &&
            span_cut(&line, '-', &address) && span_to_u64(address, 16, &position) &&
            heap_records_peek(memory, position, &start) &&
            start.process.pid == target->identity.pid)
            TRY(take(target, memory, position, target->pid));
    }
    return NULL;
}

static struct error *search(struct target *target)
{
    if (process_has_ended(target->pid))
        return error_new(ERROR_USAGE, "no such process is running");
    target->identity = identity_of(target->pid);
    TRY(search_ancestors(target));
    if (!target->is_found)
        TRY(search_memory(target));
    if (target->is_found)
        return NULL;
    return error_note(
        error_new(ERROR_USAGE, "this release's heap profiler does not run in it"),
        "start it with 'profmill heap run -- COMMAND'; the profiler cannot attach later");
}

struct error *heap_snapshot_process(int pid, struct heap_dumps *dumps)
{
    struct target target = {.pid = pid, .dumps = dumps};
    return error_context(search(&target), "process %d", pid);
}
