/* Counts the bytes that reads and writes move in and out of the program's buffers. */
#include "heap/linked/count.h"

/* A truncated datagram reports more bytes than the buffer took. */
static ssize_t moved(const void *buffer, size_t capacity, ssize_t result)
{
    if (result > 0)
        count(buffer, smaller((size_t)result, capacity));
    return result;
}

static ssize_t moved_in_parts(const struct iovec *parts, int part_count, ssize_t result)
{
    size_t left = result > 0 ? (size_t)result : 0;
    for (int i = 0; i < part_count && left > 0; i++) {
        const size_t size = smaller(parts[i].iov_len, left);
        count(parts[i].iov_base, size);
        left -= size;
    }
    return result;
}

OVERRIDE ssize_t read(int fd, void *buffer, size_t size)
{
    return moved(buffer, size, NEXT(read)(fd, buffer, size));
}

OVERRIDE ssize_t write(int fd, const void *buffer, size_t size)
{
    return moved(buffer, size, NEXT(write)(fd, buffer, size));
}

OVERRIDE ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    return moved(buffer, size, NEXT(pread)(fd, buffer, size, offset));
}

OVERRIDE ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
    return moved(buffer, size, NEXT(pwrite)(fd, buffer, size, offset));
}

OVERRIDE ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset)
{
    return moved(buffer, size, NEXT(pread)(fd, buffer, size, offset));
}

OVERRIDE ssize_t pwrite64(int fd, const void *buffer, size_t size, off64_t offset)
{
    return moved(buffer, size, NEXT(pwrite)(fd, buffer, size, offset));
}

OVERRIDE ssize_t readv(int fd, const struct iovec *parts, int part_count)
{
    return moved_in_parts(parts, part_count, NEXT(readv)(fd, parts, part_count));
}

OVERRIDE ssize_t writev(int fd, const struct iovec *parts, int part_count)
{
    return moved_in_parts(parts, part_count, NEXT(writev)(fd, parts, part_count));
}

OVERRIDE ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    return moved(buffer, size, NEXT(recv)(fd, buffer, size, flags));
}

OVERRIDE ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
    return moved(buffer, size, NEXT(send)(fd, buffer, size, flags));
}

OVERRIDE ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, __SOCKADDR_ARG peer,
                          socklen_t *peer_size)
{
    return moved(buffer, size, NEXT(recvfrom)(fd, buffer, size, flags, peer, peer_size));
}

OVERRIDE ssize_t sendto(int fd, const void *buffer, size_t size, int flags,
                        __CONST_SOCKADDR_ARG peer, socklen_t peer_size)
{
    return moved(buffer, size, NEXT(sendto)(fd, buffer, size, flags, peer, peer_size));
}

OVERRIDE size_t fread(void *buffer, size_t item_size, size_t item_count, FILE *stream)
{
    const size_t items = NEXT(fread)(buffer, item_size, item_count, stream);
    count(buffer, items * item_size);
    return items;
}

OVERRIDE size_t fwrite(const void *buffer, size_t item_size, size_t item_count, FILE *stream)
{
    const size_t items = NEXT(fwrite)(buffer, item_size, item_count, stream);
    count(buffer, items * item_size);
    return items;
}

OVERRIDE char *fgets(char *buffer, int size, FILE *stream)
{
    char *line = NEXT(fgets)(buffer, size, stream);
    if (line)
        count(line, string_size(line));
    return line;
}

OVERRIDE int fputs(const char *string, FILE *stream)
{
    count(string, string_size(string));
    return NEXT(fputs)(string, stream);
}

OVERRIDE int puts(const char *string)
{
    count(string, string_size(string));
    return NEXT(puts)(string);
}
