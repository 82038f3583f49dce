/* Files and memory by direct system call. */
#include "common/files.h"

#include "common/build_id.h"
#include "common/kernel.h"
#include "common/store.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))

/* MemorySanitizer does not see our stores, and would take what we pass to libc for undefined. */
extern void __msan_scoped_disable_interceptor_checks(void)
    __attribute__((weak, visibility("default")));
extern void __msan_scoped_enable_interceptor_checks(void)
    __attribute__((weak, visibility("default")));
/* Every sanitizer defines this one. */
extern void __sanitizer_set_report_path(const char *) __attribute__((weak, visibility("default")));

unsigned pmrt_folder_mode = 0755;
bool pmrt_is_confined;

/* Set when a write has failed in a way that also raises a signal. */
static bool may_have_raised_signal;

static int checked(long result)
{
    if (result == -EFBIG || result == -EPIPE)
        may_have_raised_signal = true;
    return (int)result;
}

/* Returns `otherwise` if /proc does not say. */
static uint64_t read_seccomp_filters(const char *path, uint64_t otherwise)
{
    static char status[4096];
    static const char label[] = "Seccomp_filters:\t";
    pmrt_read_text(path, status, sizeof(status));
    const char *line = strstr(status, label);
    return line ? pmrt_parse_decimal(line + strlen(label)) : otherwise;
}

/* A container's filter, which the parent has too, allows all that ordinary programs do. */
static uint64_t count_general_filters(uint64_t own)
{
    if (own == 0)
        return 0;
    char buffer[32];
    struct pmrt_text path = pmrt_text_in(buffer, sizeof(buffer));
    pmrt_append(&path, "/proc/%d/status", pmrt_parent_of("/proc/self/stat"));
    return read_seccomp_filters(path.data, own);
}

void pmrt_check_confinement(void)
{
    static uint64_t general = UINT64_MAX;
    if (pmrt_is_confined)
        return;
    const bool has_filter = pmrt_syscall(SYS_prctl, PR_GET_SECCOMP) > 0;
    const uint64_t filters = has_filter ? read_seccomp_filters("/proc/self/status", 1) : 0;
    if (general == UINT64_MAX)
        general = count_general_filters(filters);
    pmrt_is_confined = filters > general;
}

struct pmrt_saved_state pmrt_block_signals(void)
{
    /* glibc keeps signals 32 and 33 for itself, and other threads wait for their delivery. */
    const uint64_t blocked = ~(SIGNAL_BIT(32) | SIGNAL_BIT(33));
    struct pmrt_saved_state saved = {.errno_before = errno, .blocks = !pmrt_is_confined};
    if (saved.blocks)
        pmrt_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &saved.blocked_before,
                     sizeof blocked);
    if (__msan_scoped_disable_interceptor_checks)
        __msan_scoped_disable_interceptor_checks();
    return saved;
}

void pmrt_restore_state(struct pmrt_saved_state saved)
{
    const uint64_t ours = (SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGPIPE)) & ~saved.blocked_before;
    const struct timespec no_wait = {0};
    if (__msan_scoped_enable_interceptor_checks)
        __msan_scoped_enable_interceptor_checks();
    while (saved.blocks && ours && may_have_raised_signal &&
           pmrt_syscall(SYS_rt_sigtimedwait, &ours, NULL, &no_wait, sizeof ours) > 0)
        continue;
    if (ours)
        may_have_raised_signal = false;
    if (saved.blocks)
        pmrt_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &saved.blocked_before, NULL, sizeof ours);
    errno = saved.errno_before;
}

/* A sanitizer must learn that the pages are fresh, and so gets the call through libc. */
void *pmrt_mmap(void *at, size_t size, int protection, int flags, int fd, uint64_t offset)
{
    if (!__sanitizer_set_report_path)
        return pmrt_address_or_null(
            pmrt_syscall(SYS_mmap, at, size, protection, flags, fd, offset));
    const int saved_errno = errno;
    void *pages = mmap(at, size, protection, flags, fd, (off_t)offset);
    errno = saved_errno;
    return pages == MAP_FAILED ? NULL : pages;
}

void *pmrt_allocate(size_t size)
{
    return pmrt_mmap(NULL, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void *pmrt_map(int fd, uint64_t offset, size_t size, bool writable)
{
    return pmrt_mmap(NULL, size, writable ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, fd,
                     offset);
}

void pmrt_release(const void *pages, size_t size)
{
    if (pages && __sanitizer_set_report_path)
        munmap((void *)pages, size);
    else if (pages)
        pmrt_syscall(SYS_munmap, pages, size);
}

size_t pmrt_page_size(void)
{
#ifdef __aarch64__
    return getauxval(AT_PAGESZ);
#else
    return 4096;
#endif
}

enum {
    POPULATE_READ = 22, /* Linux 5.14, and missing from older headers */
    POPULATE_WRITE = 23,
};

static void populate(const void *bytes, size_t size, int advice)
{
    const size_t into_page = (uintptr_t)bytes % pmrt_page_size();
    if (!pmrt_is_confined)
        pmrt_syscall(SYS_madvise, (uintptr_t)bytes - into_page, size + into_page, advice);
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
        if (pmrt_is_confined)
            return -EPERM;
        const int size_with_nul = checked(pmrt_syscall(SYS_getcwd, absolute, capacity));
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

/* This is the call that libc makes, and so the one that a seccomp filter knows. */
static int make_folder(const char *path, unsigned mode)
{
#ifdef SYS_mkdir
    return checked(pmrt_syscall(SYS_mkdir, path, mode));
#else
    return checked(pmrt_syscall(SYS_mkdirat, AT_FDCWD, path, mode));
#endif
}

int pmrt_make_parents(char *path, unsigned mode)
{
    int result = 0;
    for (char *slash = path; *slash; slash++) {
        if (*slash != '/' || slash == path)
            continue;
        *slash = '\0';
        const int made = make_folder(path, mode);
        *slash = '/';
        if (result == 0 && made != -EEXIST)
            result = made;
    }
    return result;
}

/* If the program has closed its output, what it still prints must not end up in our file. */
static int open_once(const char *path, int flags)
{
    const int fd = checked(pmrt_syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666));
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    const int higher = checked(pmrt_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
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
    if (pmrt_is_confined)
        return -EPERM;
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
    return checked(
        pmrt_syscall(SYS_linkat, AT_FDCWD, link.data, AT_FDCWD, path, AT_SYMLINK_FOLLOW));
}

int pmrt_close(int fd)
{
    return checked(pmrt_syscall(SYS_close, fd));
}

int pmrt_stat(int fd, struct stat *status)
{
    return checked(pmrt_syscall(SYS_newfstatat, fd, "", status, AT_EMPTY_PATH));
}

int pmrt_stat_path(const char *path, struct stat *status)
{
    return checked(pmrt_syscall(SYS_newfstatat, AT_FDCWD, path, status, 0));
}

int pmrt_truncate(int fd, uint64_t size)
{
    return checked(pmrt_syscall(SYS_ftruncate, fd, size));
}

int pmrt_rename(const char *from, const char *to)
{
    if (pmrt_is_confined)
        return -EPERM;
    return checked(pmrt_syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to));
}

int pmrt_unlink(const char *path)
{
    if (pmrt_is_confined)
        return -EPERM;
    return checked(pmrt_syscall(SYS_unlinkat, AT_FDCWD, path, 0));
}

static int transfer(long call, int fd, const char *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const long count = pmrt_syscall(call, fd, bytes + done, size - done, offset + done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return -ENODATA;
        else if (count != -EINTR)
            return checked(count);
    }
    return 0;
}

int pmrt_write(int fd, const void *bytes, size_t size)
{
    return transfer(SYS_write, fd, bytes, size, 0);
}

static int seek_and_transfer(long call, int fd, const char *bytes, size_t size, uint64_t offset)
{
    const long moved = pmrt_syscall(SYS_lseek, fd, offset, SEEK_SET);
    return moved < 0 ? (int)moved : transfer(call, fd, bytes, size, 0);
}

int pmrt_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    if (pmrt_is_confined)
        return seek_and_transfer(SYS_write, fd, bytes, size, offset);
    return transfer(SYS_pwrite64, fd, bytes, size, offset);
}

int pmrt_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    if (pmrt_is_confined)
        return seek_and_transfer(SYS_read, fd, bytes, size, offset);
    return transfer(SYS_pread64, fd, bytes, size, offset);
}

size_t pmrt_read_text(const char *path, char *text, size_t capacity)
{
    const int fd = pmrt_open(path, O_RDONLY);
    const long count = fd < 0 ? 0 : pmrt_syscall(SYS_read, fd, text, capacity - 1);
    if (fd >= 0)
        pmrt_close(fd);
    const size_t size = count < 0 ? 0 : (size_t)count;
    text[size] = '\0';
    return size;
}

/* Writers lock the bytes before this one, and a claim locks this one. */
#define CLAIMED_BYTE (INT64_C(1) << 62)

static int set_lock(int fd, short type)
{
    const struct flock contents = {.l_type = type, .l_whence = SEEK_SET, .l_len = CLAIMED_BYTE};
    int result;
    do
        result = checked(pmrt_syscall(SYS_fcntl, fd, F_SETLKW, &contents));
    while (result == -EINTR || result == -EDEADLK); /* the kernel takes threads for one waiter */
    return result;
}

int pmrt_lock(int fd)
{
    return set_lock(fd, F_WRLCK);
}

void pmrt_unlock(int fd)
{
    set_lock(fd, F_UNLCK);
}

int pmrt_claim(int fd)
{
    const struct flock byte = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = CLAIMED_BYTE, .l_len = 1};
    return checked(pmrt_syscall(SYS_fcntl, fd, F_OFD_SETLK, &byte));
}

/* The kernel's random bytes also seed the stack protector, so they must not be recoverable. */
uint64_t pmrt_exec_number(void)
{
    uint64_t random[2] = {0};
    const void *bytes = (const void *)getauxval(AT_RANDOM);
    if (bytes)
        memcpy(random, bytes, sizeof(random));
    const unsigned __int128 product = (unsigned __int128)random[0] * (random[1] | 1);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t pmrt_unique_number(void)
{
    static uint64_t calls;
    struct timespec now = {0};
    if (!pmrt_is_confined)
        pmrt_syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    const uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    const uint64_t moment = nanoseconds + __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
    return (pmrt_exec_number() ^ moment ^ (uint64_t)pmrt_pid() << 40) | UINT64_C(1) << 63;
}

bool pmrt_is_main_program(void)
{
    return getauxval(AT_PHDR) == (uintptr_t)pmrt_own_segments().headers;
}
