/* One line goes out for each address, and the answer ends with an empty line. */
#include "heap/symbolizer.h"

#include "common/files.h"
#include "common/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static pid_t spawn(const char *program, int socket)
{
    char *const arguments[] = {(char *)program, "--inlines", "--demangle", NULL};
    char *const environment[] = {NULL}; /* above all, without LD_PRELOAD */
    posix_spawn_file_actions_t actions;
    pid_t process = 0;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return 0;
    const bool failed =
        posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO) ||
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ||
        posix_spawnp(&process, program, &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return failed ? 0 : process;
}

void pmh_symbolizer_start(struct symbolizer *symbolizer, const char *program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    symbolizer->process = spawn(program, ends[1]);
    symbolizer->socket = ends[0];
    pmrt_close(ends[1]);
    if (!symbolizer->process)
        pmrt_close(ends[0]);
}

void pmh_symbolizer_stop(struct symbolizer *symbolizer)
{
    if (!symbolizer->process)
        return;
    pmrt_close(symbolizer->socket);
    syscall(SYS_wait4, symbolizer->process, NULL, 0, NULL);
    symbolizer->process = 0;
}

static bool read_answer(struct symbolizer *symbolizer)
{
    char *const answer = symbolizer->buffer;
    size_t length = 0;
    while (length < 2 || answer[length - 1] != '\n' || answer[length - 2] != '\n') {
        const size_t room = sizeof symbolizer->buffer - 1 - length;
        const long count = syscall(SYS_read, symbolizer->socket, answer + length, room);
        if (count <= 0)
            return false;
        length += (size_t)count;
    }
    answer[length - 1] = '\0';
    return true;
}

char *pmh_symbolize(struct symbolizer *symbolizer, const char *path, uint64_t address)
{
    struct pmrt_text question = pmrt_text_in(symbolizer->buffer, sizeof symbolizer->buffer);
    if (!symbolizer->process || !*path || strpbrk(path, "\"\n"))
        return symbolizer->buffer;
    pmrt_append(&question, "CODE \"%s\" 0x%" PRIx64 "\n", path, address);
    if (pmrt_write(symbolizer->socket, question.data, question.length) != 0 ||
        !read_answer(symbolizer)) {
        pmh_symbolizer_stop(symbolizer);
        symbolizer->buffer[0] = '\0';
    }
    return symbolizer->buffer;
}
