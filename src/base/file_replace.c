/* Atomic output: the contents go to a hidden file beside the target, which then takes its name. */
#include "base/file.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Either ready, or made as they are written. */
struct contents {
    struct span ready;
    file_producer *produce;
    void *context;
};

/* The helpers here return 0 or an errno value. */
static int write_all(int descriptor, struct span contents)
{
    while (contents.size) {
        const ssize_t written = write(descriptor, contents.data, contents.size);
        if (written >= 0)
            contents = span_from(contents, (size_t)written);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

void file_stream_flush(struct file_stream *stream)
{
    if (!stream->failure && stream->buffer.failed)
        stream->failure = ENOMEM;
    if (!stream->failure)
        stream->failure = write_all(stream->descriptor, buffer_contents(&stream->buffer));
    stream->buffer.size = 0;
}

static int write_contents(int descriptor, const struct contents *contents)
{
    if (!contents->produce)
        return write_all(descriptor, contents->ready);
    struct file_stream stream = {.descriptor = descriptor};
    contents->produce(contents->context, &stream);
    file_stream_flush(&stream);
    buffer_destroy(&stream.buffer);
    return stream.failure;
}

static int write_and_close(int descriptor, const struct contents *contents)
{
    const int failure = write_contents(descriptor, contents);
    return close(descriptor) != 0 && !failure ? errno : failure;
}

static int write_to_device(const char *path, const struct contents *contents)
{
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    return descriptor < 0 ? errno : write_and_close(descriptor, contents);
}

/* The space is claimed first where its size is known, so that a full disk spares the old file. */
static int overwrite(const char *path, const struct contents *contents)
{
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const off_t size = (off_t)contents->ready.size;
    const bool lacks_space = size && fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
                             (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
    if (!lacks_space && ftruncate(descriptor, size) == 0)
        return write_and_close(descriptor, contents);
    const int failure = errno;
    close(descriptor);
    return failure;
}

static int overwrite_with_copy(const char *path, const char *original)
{
    AUTO(file) file = {0};
    struct error *const error = file_load(&file, original);
    const int failure = error ? EIO : overwrite(path, &(struct contents){.ready = file.contents});
    error_free(error);
    return failure;
}

/* A file may be writable where its name is not: in a read-only or sticky folder, or as a mount. */
static bool is_name_fixed(int failure)
{
    return failure == EACCES || failure == EPERM || failure == EROFS || failure == EBUSY;
}

static int folder_length(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* `old` describes the file that is replaced, if there is one. */
static int write_and_rename(const char *path, const struct stat *old,
                            const struct contents *contents)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof(unique), 0) < 0)
        return errno;
    char temporary[PATH_MAX + 32];
    snprintf(temporary, sizeof(temporary), "%.*s" TEMPORARY_FILE_PREFIX "%016" PRIx64,
             folder_length(path), path, unique);
    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return old && is_name_fixed(errno) ? overwrite(path, contents) : errno;
    if (old)
        fchmod(descriptor, old->st_mode & 0777); /* some file systems have no modes */
    int failure = write_and_close(descriptor, contents);
    if (!failure && rename(temporary, path) == 0)
        return 0;
    if (!failure)
        failure = old && is_name_fixed(errno) ? overwrite_with_copy(path, temporary) : errno;
    unlink(temporary);
    return failure;
}

/* A symbolic link stays one, even if it dangles: it is its target that gets replaced. */
static int follow_links(char path[static PATH_MAX])
{
    for (int depth = 0; depth < 40; depth++) {
        char target[PATH_MAX];
        const ssize_t length = readlink(path, target, sizeof(target));
        if (length <= 0)
            return 0;
        const ssize_t kept = target[0] == '/' ? 0 : folder_length(path);
        if (kept + length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(path + kept, target, (size_t)length);
        path[kept + length] = '\0';
    }
    return ELOOP;
}

static bool is_standard_output(const struct stat *file)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file->st_dev &&
           output.st_ino == file->st_ino;
}

static int replace(const char *path, const struct contents *contents)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&old)))
        return write_contents(STDOUT_FILENO, contents);
    if (exists && !S_ISREG(old.st_mode))
        return write_to_device(path, contents);
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return errno;
    char target[PATH_MAX];
    if (snprintf(target, sizeof(target), "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    const int failure = follow_links(target);
    return failure ? failure : write_and_rename(target, exists ? &old : NULL, contents);
}

static struct error *replace_or_explain(const char *path, const struct contents *contents)
{
    const int failure = replace(path, contents);
    if (!failure)
        return NULL;
    return error_system(failure, "cannot write %s", strcmp(path, "-") ? path : "standard output");
}

struct error *file_replace(const char *path, struct span contents)
{
    return replace_or_explain(path, &(struct contents){.ready = contents});
}

struct error *file_replace_with_stream(const char *path, file_producer *produce, void *context)
{
    return replace_or_explain(path, &(struct contents){.produce = produce, .context = context});
}

struct error *file_replace_with_buffer(const char *path, const struct buffer *buffer)
{
    TRY(buffer_check(buffer));
    return file_replace(path, buffer_contents(buffer));
}
