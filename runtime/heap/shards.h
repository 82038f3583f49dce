/*
 * Shards: the runtime's state, split so that threads do not meet.
 *
 * A thread takes the least used of 64 shards, and does all its work under that shard's lock. That
 * lock is nearly always free. Every other lock is only taken inside it, so holding all the shards
 * stops the world, for a dump or a fork.
 *
 * A thread that is inside the runtime can come to malloc again: through a libc function that we
 * call, or in a signal handler. Such calls go to libc's allocator and stay out of the profile.
 */
#ifndef PROFMILL_HEAP_SHARDS_H
#define PROFMILL_HEAP_SHARDS_H

#include "heap/contexts.h"
#include "heap/slots.h"

struct shard_totals {
    uint64_t allocations, bytes_allocated;
    uint64_t frees, bytes_freed;
};

struct shard {
    struct lock lock;
    unsigned index;
    struct clock clock;
    struct shard_totals totals;
    size_t bytes_returned; /* to other shards, since we last helped one to collect them */
    struct guest *guests;  /* GUEST_COUNT of them */
    _Atomic unsigned thread_count;
    struct slots slots;
    struct stack stack;
};

extern struct shard pmh_shards[SHARD_COUNT];

struct thread {
    struct shard *shard;
    struct shard *volatile open; /* `shard`, or NULL while the thread is inside the runtime */
    volatile bool is_inside;     /* for the slow path, and while `shard` is NULL */
};

extern THREAD_LOCAL struct thread pmh_thread;

/* From here on, calls are profiled. */
void pmh_shards_start(void);
/* Gives the thread a shard if it may have one, and returns pmh_thread.open. */
struct shard *pmh_shard_attach(void);

/* Whether a signal handler that runs now has interrupted the runtime. */
bool pmh_is_inside(void);

/* Keeps this thread's allocations out of the profile until the result is put back. They nest. */
struct thread pmh_step_inside(void);
void pmh_step_back(struct thread before);

/* The locks that pmh_stop_world got: all of them, unless it was in a hurry. */
struct stopped_world {
    uint64_t shards;
    bool roster;
};

struct stopped_world pmh_stop_world(const atomic_uint *hurry);
void pmh_resume_world(struct stopped_world stopped);
/* These two require a stopped world. */
void pmh_shards_visit_guests(void (*visit)(const struct guest *, void *), void *argument);
void pmh_shards_after_fork(void);

/* The sum over all shards. Other threads may be adding to it. */
struct shard_totals pmh_shard_totals(void);

/* Returns the thread's shard, locked, or NULL if this call must go to libc. */
HOT_INLINE struct shard *shard_enter(void)
{
    struct shard *shard = pmh_thread.open;
    if (unlikely(!shard) && !(shard = pmh_shard_attach()))
        return NULL;
    pmh_thread.open = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    lock_acquire(&shard->lock);
    return shard;
}

HOT_INLINE void shard_leave(struct shard *shard)
{
    lock_release(&shard->lock);
    atomic_signal_fence(memory_order_seq_cst);
    pmh_thread.open = shard;
}

HOT_INLINE struct tally *shard_tally(struct shard *shard, struct context *context)
{
    if (likely(context->owner == shard->index))
        return &context->tally;
    struct guest *guest = &shard->guests[context->id % GUEST_COUNT];
    if (unlikely(guest->context != context)) {
        if (guest->context)
            pmh_guest_spill(guest);
        guest->context = context;
    }
    return &guest->tally;
}

#endif
