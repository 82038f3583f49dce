/* Files and memory by direct system call. */
#include "common/files.h"

#include "common/build_id.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))

/* MemorySanitizer does not see our stores, and would take what we pass to libc for undefined. */
extern void __msan_scoped_disable_interceptor_checks(void)
    __attribute__((weak, visibility("default")));
extern void __msan_scoped_enable_interceptor_checks(void)
    __attribute__((weak, visibility("default")));

unsigned pmrt_folder_mode = 0755;

static int checked(long result)
{
    return result < 0 ? -errno : (int)result;
}

struct pmrt_shield pmrt_raise_shield(void)
{
    /* glibc keeps signals 32 and 33 for itself, and other threads wait for their delivery. */
    const uint64_t blocked = ~(SIGNAL_BIT(32) | SIGNAL_BIT(33));
    struct pmrt_shield shield = {.errno_before = errno};
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &shield.blocked_before, sizeof blocked);
    if (__msan_scoped_disable_interceptor_checks)
        __msan_scoped_disable_interceptor_checks();
    return shield;
}

void pmrt_lower_shield(struct pmrt_shield shield)
{
    const uint64_t ours = (SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGPIPE)) & ~shield.blocked_before;
    const struct timespec no_wait = {0};
    if (__msan_scoped_enable_interceptor_checks)
        __msan_scoped_enable_interceptor_checks();
    while (ours && syscall(SYS_rt_sigtimedwait, &ours, NULL, &no_wait, sizeof ours) > 0)
        continue;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &shield.blocked_before, NULL, sizeof ours);
    errno = shield.errno_before;
}

/* Unlike the rest, mappings go through libc: sanitizers must learn that the pages are fresh. */
void *pmrt_allocate(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void *pmrt_map(int fd, uint64_t offset, size_t size, bool writable)
{
    const int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
    void *pages = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
}

void pmrt_release(const void *pages, size_t size)
{
    if (pages)
        munmap((void *)pages, size);
}

enum {
    POPULATE_READ = 22, /* Linux 5.14, and missing from older headers */
    POPULATE_WRITE = 23,
};

static void populate(const void *bytes, size_t size, int advice)
{
    const size_t into_page = (uintptr_t)bytes % getauxval(AT_PAGESZ);
    syscall(SYS_madvise, (uintptr_t)bytes - into_page, size + into_page, advice);
}

/* A read fault brings in 16 pages, so a call pays off later than for writing. */
void pmrt_will_read(const void *bytes, size_t size)
{
    if (size >= 256 * 1024)
        populate(bytes, size, POPULATE_READ);
}

void pmrt_will_write(void *bytes, size_t size)
{
    if (size >= 32 * 1024)
        populate(bytes, size, POPULATE_WRITE);
}

int pmrt_absolute_path(const char *path, char *absolute, size_t capacity)
{
    size_t start = 0;
    if (path[0] != '/') {
        const int size_with_nul = checked(syscall(SYS_getcwd, absolute, capacity));
        if (size_with_nul < 0)
            return size_with_nul;
        start = size_with_nul == sizeof "/" ? 1 : (size_t)size_with_nul;
        absolute[start - 1] = '/';
    }
    const size_t size = strlen(path) + 1;
    if (size > capacity - start)
        return -ENAMETOOLONG;
    memcpy(absolute + start, path, size);
    return 0;
}

int pmrt_make_parents(char *path, unsigned mode)
{
    int result = 0;
    for (char *slash = path; *slash; slash++) {
        if (*slash != '/' || slash == path)
            continue;
        *slash = '\0';
        const int made = checked(syscall(SYS_mkdirat, AT_FDCWD, path, mode));
        *slash = '/';
        if (result == 0 && made != -EEXIST)
            result = made;
    }
    return result;
}

/* If the program has closed its output, what it still prints must not end up in our file. */
static int open_once(const char *path, int flags)
{
    const int fd = checked(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666));
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    const int higher = checked(syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    pmrt_close(fd);
    return higher;
}

static int make_parents_of(const char *path)
{
    const size_t size = strlen(path) + 1;
    char *copy = pmrt_allocate(size); /* a signal stack may have no room for it */
    if (!copy)
        return -ENOMEM;
    const int result = pmrt_make_parents(memcpy(copy, path, size), pmrt_folder_mode);
    pmrt_release(copy, size);
    return result;
}

int pmrt_open(const char *path, int flags)
{
    const int fd = open_once(path, flags);
    if (fd != -ENOENT || !(flags & O_CREAT))
        return fd;
    const int made = make_parents_of(path);
    return made < 0 ? made : open_once(path, flags);
}

int pmrt_open_unnamed(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash)
        return open_once(".", O_RDWR | O_TMPFILE);
    pmrt_make_parents(path, pmrt_folder_mode);
    *slash = '\0';
    const int fd = open_once(slash == path ? "/" : path, O_RDWR | O_TMPFILE);
    *slash = '/';
    return fd;
}

int pmrt_give_name(int fd, const char *path)
{
    char buffer[32];
    struct pmrt_text link = pmrt_text_in(buffer, sizeof buffer);
    pmrt_append(&link, "/proc/self/fd/%d", fd);
    return checked(syscall(SYS_linkat, AT_FDCWD, link.data, AT_FDCWD, path, AT_SYMLINK_FOLLOW));
}

int pmrt_close(int fd)
{
    return checked(syscall(SYS_close, fd));
}

int pmrt_stat(int fd, struct stat *status)
{
    return checked(syscall(SYS_fstat, fd, status));
}

int pmrt_stat_path(const char *path, struct stat *status)
{
    return checked(syscall(SYS_newfstatat, AT_FDCWD, path, status, 0));
}

int pmrt_truncate(int fd, uint64_t size)
{
    return checked(syscall(SYS_ftruncate, fd, size));
}

int pmrt_rename(const char *from, const char *to)
{
    return checked(syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to));
}

int pmrt_unlink(const char *path)
{
    return checked(syscall(SYS_unlinkat, AT_FDCWD, path, 0));
}

static int transfer(long call, int fd, const char *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const long count = syscall(call, fd, bytes + done, size - done, offset + done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return -ENODATA;
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

int pmrt_write(int fd, const void *bytes, size_t size)
{
    return transfer(SYS_write, fd, bytes, size, 0);
}

int pmrt_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    return transfer(SYS_pwrite64, fd, bytes, size, offset);
}

int pmrt_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return transfer(SYS_pread64, fd, bytes, size, offset);
}

static int set_lock(int fd, int command, short type)
{
    const struct flock whole_file = {.l_type = type, .l_whence = SEEK_SET};
    int result;
    do
        result = checked(syscall(SYS_fcntl, fd, command, &whole_file));
    while (result == -EINTR);
    return result;
}

int pmrt_lock(int fd)
{
    return set_lock(fd, F_OFD_SETLKW, F_WRLCK);
}

void pmrt_unlock(int fd)
{
    set_lock(fd, F_OFD_SETLKW, F_UNLCK);
}

int pmrt_lock_for_process(int fd)
{
    return set_lock(fd, F_SETLKW, F_WRLCK);
}

void pmrt_unlock_for_process(int fd)
{
    set_lock(fd, F_SETLKW, F_UNLCK);
}

uint64_t pmrt_unique_number(void)
{
    struct timespec now = {0};
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    const uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return (nanoseconds ^ (uint64_t)getpid() << 40) | UINT64_C(1) << 63;
}

bool pmrt_is_main_program(void)
{
    return getauxval(AT_PHDR) == (uintptr_t)pmrt_own_segments().headers;
}
