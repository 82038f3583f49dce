/* What a process tells the store about itself. It comes from /proc, where that is mounted. */
#include "common/build_id.h"
#include "common/files.h"
#include "common/kernel.h"
#include "common/store.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    MAPS_PART_SIZE = 16 * 1024
};

/* The line reads "PID (NAME) STATE PARENT ...", and the name may hold any character. */
int pmrt_parent_of(const char *stat_path)
{
    char line[128];
    pmrt_read_text(stat_path, line, sizeof(line));
    const char *name_end = strrchr(line, ')');
    return name_end && strlen(name_end) > 4 ? (int)pmrt_parse_decimal(name_end + 4) : 0;
}

static void read_command(struct store_process *process)
{
    size_t size = pmrt_read_text("/proc/self/cmdline", process->command, STORE_COMMAND_SIZE);
    if (size == 0 && program_invocation_name) {
        struct pmrt_text name = pmrt_text_in(process->command, STORE_COMMAND_SIZE);
        pmrt_append_bytes(&name, program_invocation_name, strlen(program_invocation_name));
        size = name.length;
    }
    process->command_size = size + (size > 0 && process->command[size - 1] != '\0');
}

/* The first process of a new namespace has no parent in it. */
static uint64_t find_pid_namespace(const struct store_process *parent)
{
    struct stat status;
    if (pmrt_stat_path("/proc/self/ns/pid", &status) == 0)
        return status.st_ino;
    return parent && !pmrt_is_confined && pmrt_syscall(SYS_getppid) > 0 ? parent->pid_namespace : 0;
}

void pmrt_describe_process(struct store_process *process, const struct store_process *parent)
{
    process->pid = pmrt_pid();
    process->id = pmrt_exec_number() + (uint64_t)process->pid;
    process->pid_namespace = find_pid_namespace(parent);
    if (parent) {
        process->parent_id = parent->id;
        process->parent_pid = parent->pid;
        process->command_size = parent->command_size;
        memcpy(process->command, parent->command, parent->command_size);
    } else {
        process->parent_pid = pmrt_parent_of("/proc/self/stat");
        read_command(process);
    }
}

/* A line of /proc/self/maps starts with an address, and ends with the path. */
static bool maps_own_header(const char *line)
{
    uintptr_t start = 0;
    for (; *line && *line != '-'; line++)
        start = start * 16 + (uintptr_t)(*line <= '9' ? *line - '0' : *line - 'a' + 10);
    return start == (uintptr_t)&__ehdr_start;
}

static void search_maps(int fd, char *part, struct pmrt_text *path)
{
    size_t held = 0;
    for (long count;
         (count = pmrt_syscall(SYS_read, fd, part + held, MAPS_PART_SIZE - held)) > 0;) {
        held += (size_t)count;
        char *line = part;
        for (char *end; (end = memchr(line, '\n', held - (size_t)(line - part))); line = end + 1) {
            *end = '\0';
            const char *slash = maps_own_header(line) ? strchr(line, '/') : NULL;
            if (slash) {
                pmrt_append_bytes(path, slash, (size_t)(end - slash));
                return;
            }
        }
        held -= (size_t)(line - part);
        memmove(part, line, held);
    }
}

void pmrt_own_path(char *path, size_t capacity)
{
    struct pmrt_text text = pmrt_text_in(path, capacity);
    const int fd = pmrt_open("/proc/self/maps", O_RDONLY);
    if (fd < 0)
        return;
    char *part = pmrt_allocate(MAPS_PART_SIZE);
    if (part)
        search_maps(fd, part, &text);
    pmrt_release(part, MAPS_PART_SIZE);
    pmrt_close(fd);
}
