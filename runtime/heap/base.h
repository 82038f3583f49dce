/*
 * What every file of the heap runtime uses: the kind of build, attributes and the lock.
 *
 * Names that the linker sees start with pmh_, because they share the program's name space.
 */
#pragma once

#include "common/arithmetic.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/single_threaded.h>

/* One source makes the archive for instrumented programs and the library for LD_PRELOAD. */
#ifdef PROFMILL_PRELOAD
enum {
    INSTRUMENTED = false
};
#else
enum {
    INSTRUMENTED = true
};
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define CACHE_LINE 64

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define HOT_INLINE static inline __attribute__((always_inline))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* For a function that can be on the stack while the program allocates. Stacks leave it out. */
#define UNSEEN __attribute__((section("profmill_heap_unseen")))
#define EXPORTED __attribute__((visibility("default")))
/* Stands in for a function of libc or the C++ library, unless the program defines its own. */
#define OVERRIDE EXPORTED UNSEEN __attribute__((weak))
/* Something that the program may define. Its address is NULL if not. */
#define OPTIONAL EXPORTED __attribute__((weak))

#define WARNING "profmill: warning"
#define ERROR "profmill: error"

#define load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define load_acquire(object) atomic_load_explicit(object, memory_order_acquire)
#define store_relaxed(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define store_release(object, value) atomic_store_explicit(object, value, memory_order_release)

static inline bool pmh_is_unseen(uintptr_t address)
{
    extern const char __start_profmill_heap_unseen[], __stop_profmill_heap_unseen[];
    return address >= (uintptr_t)__start_profmill_heap_unseen &&
           address < (uintptr_t)__stop_profmill_heap_unseen;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* SIZE_MAX if it overflows, which no allocator accepts. */
static inline size_t product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

static inline bool is_power_of_two(size_t number)
{
    return number != 0 && (number & (number - 1)) == 0;
}

/* Zero is unlocked. Releasing is a plain store, so waiters poll: they spin, yield, then sleep. */
struct lock {
    atomic_bool held;
};

void pmh_back_off(uint64_t attempt);
/* Returns whether it got the lock: it gives up after 0.3 s if `urgent` is or becomes non-zero. */
bool pmh_wait_for_lock(struct lock *lock, const atomic_uint *urgent);
/* The same without taking it. */
bool pmh_wait_until_free(const struct lock *lock, const atomic_uint *urgent);

HOT_INLINE bool lock_try(struct lock *lock)
{
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

HOT_INLINE void lock_acquire(struct lock *lock)
{
    if (!__libc_single_threaded && unlikely(!lock_try(lock)))
        pmh_wait_for_lock(lock, NULL);
}

HOT_INLINE void lock_release(struct lock *lock)
{
    store_release(&lock->held, false);
}

/* The runtime's own memory, which is given back all at once or never. Zero is an empty arena. */
struct arena {
    struct arena_chunk *chunks;
    size_t used; /* of the first chunk */
};

/* Zeroed bytes, or NULL. The caller keeps other threads out. */
void *pmh_arena_allocate(struct arena *arena, size_t size, size_t alignment);
void pmh_arena_release(struct arena *arena);

/* Zeroed pages or NULL. These bypass our own mmap, and leave errno alone as malloc and free must.
 */
void *pmh_map(size_t size);
void *pmh_map_pages(size_t size); /* without excluding them from the scan at exit */
void pmh_unmap(void *pages, size_t size);
void pmh_advise(void *pages, size_t size, int advice);

/* Adds to the estimate of the runtime's own resident memory, and returns that. */
size_t pmh_count_own_memory(size_t more);
