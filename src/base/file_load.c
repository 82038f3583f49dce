#include "base/file.h"

#include "base/mapping_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * Below these sizes, copying is cheaper than setting up and tearing down a mapping. A run of files
 * shares one buffer, which is faulted in once and then stays in the cache.
 */
enum {
    SMALLEST_MAPPED_FILE = 256 << 10,
    SMALLEST_MAPPED_IN_A_RUN = 1 << 20,
};

static void unload(struct file *file)
{
    if (file->guard) {
        mapping_guard_release(file->guard);
        close(file->descriptor);
    }
    file->guard = NULL;
    if (file->mapped)
        munmap((void *)file->contents.data, file->contents.size);
    file->mapped = false;
    file->copy.size = 0;
    file->contents = buffer_contents(&file->copy);
}

static struct error *map_all(struct file *file, int descriptor, size_t size, const char *path)
{
    const void *const data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return error_system(errno, "%s", path);
    file->contents = (struct span){data, size};
    file->mapped = true;
    if (file->guard)
        mapping_guard_watch(file->guard, file->contents);
    return NULL;
}

static bool acquire_guard(struct file *file, int descriptor)
{
    struct mapping_guard *const guard = mapping_guard_acquire();
    if (!guard)
        return false;
    file->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (file->descriptor >= 0)
        file->guard = guard;
    else
        mapping_guard_release(guard);
    return file->guard != NULL;
}

static struct error *read_all(struct file *file, int descriptor, size_t expected, const char *path)
{
    struct buffer *const copy = &file->copy;
    for (size_t more = expected;; more = 1) {
        TRY_ALLOC(buffer_reserve(copy, more));
        const ssize_t got = read(descriptor, copy->data + copy->size, copy->capacity - copy->size);
        if (got == 0)
            break;
        if (got > 0)
            copy->size += (size_t)got;
        else if (errno != EINTR)
            return error_system(errno, "%s", path);
    }
    file->contents = buffer_contents(copy);
    return NULL;
}

static struct error *shrunk_while_read(const char *path)
{
    return error_note(error_new(ERROR_SYSTEM, "%s: the file shrank while it was being read", path),
                      "try again once the program that writes it has ended");
}

struct error *file_load_descriptor(struct file *file, int descriptor, const char *path)
{
    const size_t smallest_mapped =
        file->contents.data ? SMALLEST_MAPPED_IN_A_RUN : SMALLEST_MAPPED_FILE;
    unload(file);
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_system(errno, "%s", path);
    const size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (size >= smallest_mapped && (!file->may_shrink || acquire_guard(file, descriptor)))
        return map_all(file, descriptor, size, path);
    TRY(read_all(file, descriptor, size, path));
    /* Standard input may have been read in part, and files in /sys claim more than they have. */
    const bool has_shrunk = file->contents.size < size && fstat(descriptor, &status) == 0 &&
                            (size_t)status.st_size != size;
    return has_shrunk ? shrunk_while_read(path) : NULL;
}

struct error *file_load(struct file *file, const char *path)
{
    if (strcmp(path, "-") == 0)
        return file_load_descriptor(file, STDIN_FILENO, "standard input");
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_system(errno, "%s", path);
    struct error *const error = file_load_descriptor(file, descriptor, path);
    close(descriptor);
    return error;
}

struct error *file_check_size(const struct file *file, const char *path)
{
    if (!file->guard)
        return NULL;
    /* A cut inside the last page raises no signal: the rest of the page just reads as zeros. */
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return error_system(errno, "%s", path);
    if (mapping_guard_was_hit(file->guard) || (size_t)status.st_size < file->contents.size)
        return shrunk_while_read(path);
    return NULL;
}

void file_release(const struct file *file, struct span part)
{
    const uintptr_t page = (uintptr_t)getpagesize();
    const uintptr_t start = (uintptr_t)part.data & ~(page - 1);
    if (file->mapped)
        madvise((void *)start, (uintptr_t)part.data + part.size - start, MADV_DONTNEED);
}

void file_destroy(struct file *file)
{
    unload(file);
    buffer_destroy(&file->copy);
    *file = (struct file){0};
}
