/* The functions that the runtime's overrides hide, and that it passes calls on to. */
#pragma once

#include "heap/base.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

EXPORTED int __libc_start_main(void *main, int count, char **arguments, void *init, void *fini,
                               void *loader_fini, void *stack_end);

/* clang-format off */
#define NEXT_FUNCTIONS(X)                                                                          \
    X(daemon) X(dlclose) X(memcpy) X(pthread_getattr_np) X(sigaction) X(signal) X(prctl) X(_exit)  \
    X(mmap) X(munmap) X(mremap) X(mprotect) X(sbrk)                                                \
    X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp)  \
    X(system) X(popen) X(wait4) X(waitid)                                                          \
    X(clock_gettime)                                                                               \
    X(_dl_find_object) /* not overridden, but conda's compilers link with a glibc that lacks it */

/* The preloaded build passes these on, and the linked one replaces them. */
#define NEXT_ALLOCATOR_FUNCTIONS(X)                                                                \
    X(malloc) X(calloc) X(realloc) X(free)                                                         \
    X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc) X(pvalloc)

/* Only instrumented programs need these, to count accesses. */
#define NEXT_COUNTED_FUNCTIONS(X)                                                                  \
    X(memmove) X(memset) X(memcmp) X(memchr) X(memrchr) X(memmem)                                  \
    X(strlen) X(strnlen) X(strcmp) X(strncmp) X(strcasecmp) X(strncasecmp)                         \
    X(strchr) X(strrchr) X(strstr) X(strspn) X(strcspn) X(strpbrk)                                 \
    X(read) X(pread) X(readv) X(recv) X(recvfrom) X(fread) X(fgets)                                \
    X(write) X(pwrite) X(writev) X(send) X(sendto) X(fwrite) X(fputs) X(puts)
/* clang-format on */

#ifdef PROFMILL_PRELOAD
#define NEXT_FUNCTIONS_OF_BUILD(X) NEXT_ALLOCATOR_FUNCTIONS(X) X(__libc_start_main)
#else
#define NEXT_FUNCTIONS_OF_BUILD(X) NEXT_COUNTED_FUNCTIONS(X) X(malloc_usable_size)
#endif

struct next_functions {
#define X(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    NEXT_FUNCTIONS(X)
    NEXT_FUNCTIONS_OF_BUILD(X)
#undef X
};

extern struct next_functions pmh_next;

/* Fills in pmh_next. */
void pmh_find_next(void);

/* glibc's allocator, which needs no look-up. */
EXPORTED void *__libc_memalign(size_t alignment, size_t size);
EXPORTED void *__libc_realloc(void *address, size_t size);
EXPORTED void __libc_free(void *address);
