/*
 * A lock that costs its one resident thread no atomic instruction.
 *
 * While the lock is biased, the resident just raises `busy` and checks the bias. Any other thread
 * takes the plain lock, ends the bias, has the kernel run a memory barrier on every processor, and
 * waits for `busy` to drop. The resident then uses the plain lock too, until things are calm again.
 */
#pragma once

#include "heap/base.h"

struct biased_lock {
    struct lock plain;
    struct lock busy;
    atomic_bool is_biased;
    unsigned calm_needed; /* entries of the resident before the bias returns */
};

/* Until this is called, and if the kernel refuses, no lock becomes biased. */
void pmh_biased_locks_start(void);

/* For any thread. `urgent` and the result are pmh_wait_for_lock's. Release `plain` afterwards. */
bool pmh_biased_lock_acquire(struct biased_lock *lock, const atomic_uint *urgent);
/* The same, but gives up at once if another thread has the plain lock. */
bool pmh_biased_lock_try(struct biased_lock *lock);

/* A step towards the bias, for the resident when it has the plain lock. */
void pmh_biased_lock_note_calm(struct biased_lock *lock);

/* For the resident. If it returns true, release `busy` afterwards. */
HOT_INLINE bool biased_lock_enter(struct biased_lock *lock)
{
    store_relaxed(&lock->busy.held, true);
    atomic_signal_fence(memory_order_seq_cst);
    if (likely(load_acquire(&lock->is_biased)))
        return true;
    lock_release(&lock->busy);
    return false;
}
