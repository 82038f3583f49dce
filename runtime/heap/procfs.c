/* The files are read through thread-self, since `self` is empty once the first thread has ended. */
#include "heap/procfs.h"

#include "common/files.h"
#include "common/kernel.h"
#include "common/text.h"

#include <fcntl.h>

enum {
    LINE_CAPACITY = 512,
    PART_SIZE = 1536, /* malloc may be running on a small stack */
};

bool pmh_read_lines(const char *path, void (*visit)(const char *line, void *), void *argument)
{
    const int fd = pmrt_is_confined ? -1 : pmrt_open(path, O_RDONLY);
    if (fd < 0)
        return false;
    char part[PART_SIZE], line[LINE_CAPACITY];
    size_t length = 0;
    long count;
    while ((count = pmrt_syscall(SYS_read, fd, part, sizeof part)) > 0) {
        for (long i = 0; i < count; i++) {
            if (part[i] == '\n') { /* NOLINT(clang-analyzer-core.*): the kernel filled it */
                line[length] = '\0';
                visit(line, argument);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = part[i];
            }
        }
    }
    pmrt_close(fd);
    return count == 0;
}

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

const char *pmh_after_label(const char *line, const char *label)
{
    for (; *label; line++, label++)
        if (*line != *label)
            return NULL;
    return skip_blanks(line);
}

static uintptr_t take_hexadecimal(const char **text)
{
    uintptr_t number = 0;
    for (char digit; (digit = *(*text)++) >= '0';)
        number = number * 16 + (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return number;
}

struct maps_visitor {
    void (*visit)(const struct memory_area *, void *);
    void *argument;
};

/* A line reads "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void visit_area(const char *line, void *argument)
{
    const struct maps_visitor *visitor = argument;
    struct memory_area area = {.start = take_hexadecimal(&line)};
    area.end = take_hexadecimal(&line);
    area.is_readable = *line == 'r';
    area.is_writable = line[1] == 'w';
    for (int field = 0; field < 4; field++) {
        area.is_anonymous = *line == '0'; /* the last is the inode */
        while (*line && *line != ' ')
            line++;
        line = skip_blanks(line);
    }
    area.path = line;
    visitor->visit(&area, visitor->argument);
}

bool pmh_read_maps(void (*visit)(const struct memory_area *, void *), void *argument)
{
    return pmh_read_lines("/proc/thread-self/maps", visit_area,
                          &(struct maps_visitor){visit, argument});
}

static void find_resident(const char *line, void *argument)
{
    struct resident_memory *resident = argument;
    const char *value;
    if ((value = pmh_after_label(line, "VmRSS:")))
        resident->now = pmrt_parse_decimal(value) * KIB;
    else if ((value = pmh_after_label(line, "VmHWM:")))
        resident->most = pmrt_parse_decimal(value) * KIB;
}

/* getrusage would give the most of all the programs that this process has run. */
struct resident_memory pmh_resident_memory(void)
{
    struct resident_memory resident = {0};
    pmh_read_lines("/proc/thread-self/status", find_resident, &resident);
    return resident;
}
