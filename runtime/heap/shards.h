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
#pragma once

#include "heap/biased_lock.h"
#include "heap/contexts.h"
#include "heap/slots.h"

struct shard_totals {
    uint64_t allocations, bytes_allocated;
    uint64_t frees, bytes_freed;
};

struct shard {
    struct biased_lock lock;
    unsigned index;
    struct clock clock;
    struct shard_totals totals;
    size_t bytes_returned; /* to other shards, since we last helped one to collect them */
    struct guest *guests;  /* GUEST_COUNT of them */
    _Atomic unsigned thread_count;
    atomic_bool has_resident;
    struct slots slots;
    struct stack stack;
};

extern struct shard pmh_shards[SHARD_COUNT];

struct thread {
    struct shard *shard;
    struct shard *home; /* the same, if the thread is the resident of its lock */
    struct lock *held;
    bool is_inside; /* the runtime */
};

extern THREAD_LOCAL struct thread pmh_thread;

/* From here on, calls are profiled. */
void pmh_shards_start(void);
struct shard *pmh_shard_enter_slowly(void);
/* Collects the returned slots of a shard whose threads are asleep or gone. */
void pmh_shard_help(struct shard *shard, uint32_t now);

/* Sets is_inside, and returns what it was. The runtime's own allocations then go to libc. */
static inline bool set_inside(bool is_inside)
{
    const bool before = pmh_thread.is_inside;
    atomic_signal_fence(memory_order_seq_cst);
    pmh_thread.is_inside = is_inside;
    atomic_signal_fence(memory_order_seq_cst);
    return before;
}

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
    struct thread *thread = &pmh_thread;
    if (unlikely(thread->is_inside))
        return NULL;
    thread->is_inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    struct shard *shard = thread->home;
    if (unlikely(!shard || !biased_lock_enter(&shard->lock)))
        return pmh_shard_enter_slowly();
    thread->held = &shard->lock.busy;
    return shard;
}

HOT_INLINE void shard_leave(void)
{
    lock_release(pmh_thread.held);
    atomic_signal_fence(memory_order_seq_cst);
    pmh_thread.is_inside = false;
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
