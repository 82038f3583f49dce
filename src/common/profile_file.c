/*
 * A pool is a valid profile at every moment (runtime/profile/pool.h), but reading it takes time, in
 * which two merges can overwrite what the first left alone. So a reader shares the writers' lock.
 * Other files cost one small read.
 */
#include "common/profile_file.h"

#include "base/cleanup.h"
#include "format/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COPIES_BEFORE_WAITING = 4
};

/* A pool has padding before its counters. While its first run is written, it has no counters. */
static bool may_be_pool(int descriptor)
{
    char bytes[sizeof(struct raw_header)] = {0};
    const ssize_t got = pread(descriptor, bytes, sizeof(bytes), 0);
    struct raw_layout layout;
    if (got <= 0 || load_u64(bytes) != RAW_MAGIC_64 ||
        !raw_layout_resolve(&layout, load_u32(bytes + 8), 8, false))
        return got == 0;
    return raw_load(&layout, bytes, layout.header.padding_before_counters) > 0 ||
           raw_load(&layout, bytes, layout.header.counter_count) == 0;
}

/* The lock belongs to the open file, and so lasts as long as a mapping of it does. */
static bool share_lock(int descriptor, int command)
{
    const struct flock whole_file = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(descriptor, command, &whole_file) == 0;
}

static bool copy_file(int descriptor, struct buffer *copy)
{
    struct stat status;
    copy->size = 0;
    if (fstat(descriptor, &status) != 0 || !buffer_extend(copy, (size_t)status.st_size))
        return false;
    return pread(descriptor, copy->data, copy->size, 0) == status.st_size;
}

/* A writer that is stopped, say in a debugger, holds the lock but changes nothing. */
static bool copy_if_at_rest(struct file *file, int descriptor)
{
    AUTO(buffer) earlier = {0};
    AUTO(buffer) later = {0};
    for (int i = 0; i < COPIES_BEFORE_WAITING && copy_file(descriptor, &later); i++) {
        if (i > 0 && span_equal(buffer_contents(&earlier), buffer_contents(&later))) {
            const bool may_shrink = file->may_shrink;
            file_destroy(file);
            file->may_shrink = may_shrink;
            file->copy = TAKE(later);
            file->contents = buffer_contents(&file->copy);
            return true;
        }
        const struct buffer spare = earlier;
        earlier = later;
        later = spare;
    }
    return false;
}

static struct error *load_between_merges(struct file *file, int descriptor, const char *path)
{
    /* Where the file system has no locks, no writer could merge either. */
    if (may_be_pool(descriptor) && !share_lock(descriptor, F_OFD_SETLK) && errno == EAGAIN) {
        if (copy_if_at_rest(file, descriptor))
            return NULL;
        if (!share_lock(descriptor, F_OFD_SETLKW))
            return error_system(errno, "%s: cannot wait for the program that writes it", path);
    }
    return file_load_descriptor(file, descriptor, path);
}

struct error *profile_file_load(struct file *file, const char *path)
{
    if (strcmp(path, "-") == 0)
        return file_load(file, path);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_system(errno, "%s", path);
    struct error *const error = load_between_merges(file, descriptor, path);
    close(descriptor);
    return error;
}
