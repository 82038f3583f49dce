/* Waiting for locks, and the runtime's own memory. */
#include "heap/base.h"

#include "common/files.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SPINS = 200,
    YIELDS = 20,
    NAP_NANOSECONDS = 100 * 1000,
    NAPS_IN_A_HURRY = 2000,
};

static void back_off(uint64_t attempt)
{
    if (attempt < SPINS) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    } else if (attempt < SPINS + YIELDS) {
        sched_yield();
    } else { /* not nanosleep(), where the thread could be cancelled */
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

bool pmh_wait_until_free(const struct lock *lock, const atomic_uint *hurry)
{
    const int errno_before = errno;
    bool is_free;
    for (uint64_t attempt = 0; !(is_free = !load_acquire(&lock->held)); attempt++) {
        if (attempt > SPINS + YIELDS + NAPS_IN_A_HURRY && hurry && atomic_load(hurry))
            break;
        back_off(attempt);
    }
    errno = errno_before;
    return is_free;
}

bool pmh_wait_for_lock(struct lock *lock, const atomic_uint *hurry)
{
    while (pmh_wait_until_free(lock, hurry))
        if (lock_try(lock))
            return true;
    return false;
}

void *pmh_map(size_t size)
{
    const int errno_before = errno;
    void *pages = pmrt_allocate(size);
    errno = errno_before;
    return pages;
}

void pmh_unmap(void *pages, size_t size)
{
    const int errno_before = errno;
    pmrt_release(size ? pages : NULL, size);
    errno = errno_before;
}

void pmh_advise(void *pages, size_t size, int advice)
{
    const int errno_before = errno;
    madvise(pages, size, advice);
    errno = errno_before;
}

struct arena_chunk {
    struct arena_chunk *next;
    size_t size;
};

void *pmh_arena_allocate(struct arena *arena, size_t size, size_t alignment)
{
    size_t start = round_up(arena->used, alignment);
    if (!arena->chunks || start + size > arena->chunks->size) {
        start = round_up(sizeof(struct arena_chunk), alignment);
        const size_t chunk_size = round_up(start + size, MIB);
        struct arena_chunk *chunk = pmh_map(chunk_size);
        if (!chunk)
            return NULL;
        *chunk = (struct arena_chunk){arena->chunks, chunk_size};
        arena->chunks = chunk;
    }
    arena->used = start + size;
    return (char *)arena->chunks + start;
}

void pmh_arena_release(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        pmh_unmap(chunk, chunk->size);
    }
}
