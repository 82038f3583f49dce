#include "base/mapping_guard.h"

#include "base/number.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* A signal handler can take no lock, so the guards are a fixed array of atomics. */
static struct mapping_guard {
    _Atomic uintptr_t start, end; /* `end` is 0 while nothing is watched */
    atomic_bool is_taken, was_hit;
} guards[256];

static uintptr_t page_size; /* 0 until guards are enabled */

void mapping_guards_enable(void)
{
    page_size = (uintptr_t)getpagesize();
}

struct mapping_guard *mapping_guard_acquire(void)
{
    for (size_t i = 0; page_size && i < ARRAY_SIZE(guards); i++)
        if (!atomic_exchange(&guards[i].is_taken, true))
            return &guards[i];
    return NULL;
}

void mapping_guard_watch(struct mapping_guard *guard, struct span mapping)
{
    guard->start = (uintptr_t)mapping.data;
    guard->end = (uintptr_t)mapping.data + mapping.size;
}

bool mapping_guard_was_hit(const struct mapping_guard *guard)
{
    return guard->was_hit;
}

void mapping_guard_release(struct mapping_guard *guard)
{
    guard->end = 0;
    guard->was_hit = false;
    guard->is_taken = false;
}

bool mapping_guard_patch(const void *address)
{
    const uintptr_t page = (uintptr_t)address & ~(page_size - 1);
    for (struct mapping_guard *guard = guards; guard < guards + ARRAY_SIZE(guards); guard++) {
        /* The second look at `end` passes over a guard that another thread is just moving. */
        const uintptr_t end = guard->end;
        if (page >= end || page < guard->start || end != guard->end)
            continue;
        guard->was_hit = true;
        return mmap((void *)page, end - page, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
                    -1, 0) != MAP_FAILED;
    }
    return false;
}
