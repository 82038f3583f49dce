#include "profile/output.h"

#include "common/files.h"
#include "profile/module.h"

#include <errno.h>

PMRT_LARGE uint8_t pmrt_output[OUTPUT_BUFFER_SIZE];

static int drain_to_file(const struct sink *sink, const void *bytes, size_t size)
{
    return pmrt_write_at(sink->fd, bytes, size, sink->offset);
}

static int drain_to_pipe(const struct sink *sink, const void *bytes, size_t size)
{
    return pmrt_write(sink->fd, bytes, size);
}

static int drain_to_stream(const struct sink *sink, const void *bytes, size_t size)
{
    errno = EIO;
    return fwrite(bytes, 1, size, sink->stream) == size ? 0 : -errno;
}

struct sink pmrt_file_sink(int fd, uint64_t offset)
{
    return (struct sink){pmrt_output, sizeof(pmrt_output), .offset = offset, .drain = drain_to_file,
                         .fd = fd};
}

struct sink pmrt_measuring_sink(void)
{
    return (struct sink){.buffer = pmrt_output, .capacity = sizeof(pmrt_output)};
}

struct sink pmrt_pipe_sink(int fd)
{
    return (struct sink){pmrt_output, sizeof(pmrt_output), .drain = drain_to_pipe, .fd = fd};
}

struct sink pmrt_stream_sink(FILE *stream)
{
    return (struct sink){pmrt_output, sizeof(pmrt_output), .drain = drain_to_stream,
                         .stream = stream};
}
