/* Waiting for locks, and the runtime's own memory. */
#include "heap/base.h"

#include "common/kernel.h"
#include "heap/exclusions.h"

#include <sys/mman.h>
#include <time.h>

enum {
    SPINS = 200,
    YIELDS = 20,
    NAP_NANOSECONDS = 100 * 1000,
    NAPS_IF_URGENT = 2000,
};

void pmh_back_off(uint64_t attempt)
{
    if (attempt < SPINS) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    } else if (attempt < SPINS + YIELDS) {
        pmrt_syscall(SYS_sched_yield);
    } else {
        pmrt_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

bool pmh_wait_until_free(const struct lock *lock, const atomic_uint *urgent)
{
    bool is_free;
    for (uint64_t attempt = 0; !(is_free = !load_acquire(&lock->held)); attempt++) {
        if (attempt > SPINS + YIELDS + NAPS_IF_URGENT && urgent && atomic_load(urgent))
            break;
        pmh_back_off(attempt);
    }
    return is_free;
}

bool pmh_wait_for_lock(struct lock *lock, const atomic_uint *urgent)
{
    while (pmh_wait_until_free(lock, urgent))
        if (lock_try(lock))
            return true;
    return false;
}

void *pmh_map_pages(size_t size)
{
    const long pages = pmrt_syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    return pmrt_address_or_null(pages);
}

void *pmh_map(size_t size)
{
    void *const pages = pmh_map_pages(size);
    if (pages)
        pmh_exclude((uintptr_t)pages, size);
    return pages;
}

void pmh_unmap(void *pages, size_t size)
{
    if (!pages || size == 0)
        return;
    pmh_forget_exclusion((uintptr_t)pages, size);
    pmrt_syscall(SYS_munmap, pages, size);
}

void pmh_advise(void *pages, size_t size, int advice)
{
    pmrt_syscall(SYS_madvise, pages, size, advice);
}

size_t pmh_count_own_memory(size_t more)
{
    static _Atomic size_t total;
    return atomic_fetch_add_explicit(&total, more, memory_order_relaxed) + more;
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
