/*
 * The runtimes' layer over the operating system: files and memory.
 *
 * Calls go straight to the kernel. So they are no cancellation points, interceptors (a sanitizer's,
 * or the heap runtime's own) never see them, and the archives link with any age of glibc.
 * A function that returns `int` gives a negated errno value on failure. None changes errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * A seccomp filter that the program or its launcher has installed may allow only the calls that
 * LLVM's runtime makes. While this is set, the functions here keep to those, or fail with EPERM.
 * The check updates it.
 */
extern bool pmrt_is_confined;
void pmrt_check_confinement(void);

/*
 * Hides a stretch of the runtime's work from the program. Meanwhile no signal handler runs on this
 * thread. Afterwards errno is as it was, and a SIGXFSZ or SIGPIPE that the work raised is dropped.
 * These calls nest.
 */
struct pmrt_saved_state {
    uint64_t blocked_before;
    int errno_before;
    bool blocks;
};

struct pmrt_saved_state pmrt_block_signals(void);
void pmrt_restore_state(struct pmrt_saved_state saved);

size_t pmrt_page_size(void);
/* As mmap, but NULL on failure. */
void *pmrt_mmap(void *at, size_t size, int protection, int flags, int fd, uint64_t offset);
/* Zeroed pages that cost nothing until touched, or NULL. */
void *pmrt_allocate(size_t size);
/* A shared mapping of part of a file, or NULL. */
void *pmrt_map(int fd, uint64_t offset, size_t size, bool writable);
/* Maps many pages in one step, which is cheaper than a fault for every few. Only a hint. */
void pmrt_will_read(const void *bytes, size_t size);
void pmrt_will_write(void *bytes, size_t size);
/* Undoes pmrt_allocate or pmrt_map. Accepts NULL. */
void pmrt_release(const void *pages, size_t size);

/* Stores `path` in `absolute`, behind the working directory if it is relative. */
int pmrt_absolute_path(const char *path, char *absolute, size_t capacity);

/* Creates the folders that lead to `path`, which is changed meanwhile and then restored. */
int pmrt_make_parents(char *path, unsigned mode);

/* Returns a close-on-exec descriptor. With O_CREAT it also creates missing folders. */
int pmrt_open(const char *path, int flags);
/* The permissions of those folders: 0755 at first. */
extern unsigned pmrt_folder_mode;

/* A new file without a name, for `path`, which is changed meanwhile. Naming fails if it exists. */
int pmrt_open_unnamed(char *path);
int pmrt_give_name(int fd, const char *path);

int pmrt_close(int fd);
int pmrt_stat(int fd, struct stat *status);
int pmrt_stat_path(const char *path, struct stat *status);
int pmrt_truncate(int fd, uint64_t size);
int pmrt_rename(const char *from, const char *to);
int pmrt_unlink(const char *path);

/* These transfer all `size` bytes, or fail. A file that ends too soon gives -ENODATA. */
int pmrt_write(int fd, const void *bytes, size_t size);
int pmrt_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
int pmrt_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Reads the start of a small file as a string, and returns its length. Failure gives 0. */
size_t pmrt_read_text(const char *path, char *text, size_t capacity);

/*
 * Waits for the sole right to write a file. As with LLVM's runtime, the lock belongs to the
 * process, so a forked child cannot inherit it and then wait for itself.
 */
int pmrt_lock(int fd);
void pmrt_unlock(int fd);

/* Marks a file as in use for as long as this descriptor or a mapping of it lasts, or -EAGAIN. */
int pmrt_claim(int fd);

/* A random number that only exec changes. All modules of a process get the same. */
uint64_t pmrt_exec_number(void);

/* Not zero, and in practice never the same twice, in any process. */
uint64_t pmrt_unique_number(void);

/* Whether this copy of the runtime is in the program itself, and not in a shared library. */
bool pmrt_is_main_program(void);
