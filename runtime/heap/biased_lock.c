/* Ending and restoring the bias. */
#include "heap/biased_lock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    CALM_ENTRIES = 4096, /* enough to pay for the next barrier */
};

static bool has_barrier;

static bool membarrier(int command)
{
    const int errno_before = errno;
    const bool succeeded = syscall(SYS_membarrier, command, 0, 0) == 0;
    if (!succeeded && has_barrier) /* a sandbox came up since; no store stays buffered this long */
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 10L * 1000 * 1000}, NULL);
    errno = errno_before;
    return succeeded;
}

void pmh_biased_locks_start(void)
{
    has_barrier = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

static bool end_bias(struct biased_lock *lock, const atomic_uint *urgent)
{
    if (!load_relaxed(&lock->is_biased))
        return true;
    atomic_store(&lock->is_biased, false);
    lock->calm_needed = CALM_ENTRIES;
    if (!__libc_single_threaded)
        has_barrier = membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    if (pmh_wait_until_free(&lock->busy, urgent))
        return true;
    store_relaxed(&lock->is_biased, true); /* the next thread must wait too */
    lock_release(&lock->plain);
    return false;
}

bool pmh_biased_lock_acquire(struct biased_lock *lock, const atomic_uint *urgent)
{
    return (lock_try(&lock->plain) || pmh_wait_for_lock(&lock->plain, urgent)) &&
           end_bias(lock, urgent);
}

bool pmh_biased_lock_try(struct biased_lock *lock)
{
    if (load_relaxed(&lock->busy.held) || !lock_try(&lock->plain))
        return false;
    static const atomic_uint urgent = 1; /* the resident may in turn be waiting for this thread */
    return end_bias(lock, &urgent);
}

void pmh_biased_lock_note_calm(struct biased_lock *lock)
{
    if (lock->calm_needed > 0)
        lock->calm_needed--;
    else
        store_relaxed(&lock->is_biased, has_barrier);
}
