/*
 * Shards: the runtime's state, split so that threads do not meet.
 *
 * A thread takes the least used of 64 shards, and does all its work under that shard's lock. That
 * lock is nearly always free. Every other lock is only taken inside it, so holding all the shards
 * stops the world, for a dump or a fork.
 *
 * A thread that is inside the runtime can come to malloc again: through a libc function that we
 * call, or in a signal handler. Such calls go straight to libc's allocator, or in the preloaded
 * build to the program's, and stay out of the profile.
 */
#pragma once

#include "heap/contexts.h"
#include "heap/settings.h"

#ifndef PROFMILL_PRELOAD
#include "heap/linked/slots.h"
#endif

struct shard_totals {
    uint64_t allocations, bytes_allocated;
    uint64_t frees, bytes_freed;
    int64_t moving_blocks; /* that are inside the program's realloc */
};

struct shard {
    _Alignas(CACHE_LINE) struct lock lock;
    unsigned index;
    struct clock clock;
    struct shard_totals totals;
    struct trace *traces; /* TRACE_COUNT of them */
    _Atomic unsigned thread_count;
#ifndef PROFMILL_PRELOAD
    size_t bytes_returned; /* to other shards, since we last helped one to collect them */
    struct slots slots;
#endif
    struct stack stack;
};

extern struct shard pmh_shards[SHARD_COUNT];

struct thread {
    struct shard *shard;
    uintptr_t last_block; /* inverted, so that the scan does not take it for a pointer */
    bool is_inside;       /* the runtime */
};

extern THREAD_LOCAL struct thread pmh_thread;

enum recording {
    WAS_FORKED, /* the kernel clears it in a child, which may not have run our fork handler */
    IS_RECORDING,
    IS_NOT_RECORDING,
};

extern const _Atomic uint8_t *pmh_recording;

/* From here on, calls are profiled. The first returns false if memory ran out. */
bool pmh_shards_start(void);
void pmh_shards_stop(void);
/* Gives the thread a shard, unless it has one. Returns false if its calls are not recorded. */
bool pmh_shard_attach(void);

HOT_INLINE bool pmh_is_recording(void)
{
    return load_relaxed(pmh_recording) != IS_NOT_RECORDING;
}

/* Sets is_inside, and returns what it was. Allocations are then not recorded. */
static inline bool set_inside(bool is_inside)
{
    const bool before = pmh_thread.is_inside;
    atomic_signal_fence(memory_order_seq_cst);
    pmh_thread.is_inside = is_inside;
    atomic_signal_fence(memory_order_seq_cst);
    return before;
}

/* The locks that pmh_stop_world got: all of them, unless it was urgent. */
struct stopped_world {
    uint64_t shards;
    bool roster, move_gate;
};

struct stopped_world pmh_stop_world(const atomic_uint *urgent);
/*
 * The same, at a moment when no block is inside the program's realloc, unless that takes seconds.
 * Meanwhile new calls wait at the gate.
 */
struct stopped_world pmh_stop_world_between_moves(const atomic_uint *urgent);
extern struct lock pmh_move_gate;
void pmh_resume_world(struct stopped_world stopped);
/* Requires a stopped world. */
void pmh_shards_after_fork(void);

/* The sum over all shards. Other threads may be adding to it. */
struct shard_totals pmh_shard_totals(void);

/* Returns the thread's shard, locked, or NULL if this call is not to be recorded. */
HOT_INLINE struct shard *shard_enter(void)
{
    struct thread *thread = &pmh_thread;
    if (unlikely(thread->is_inside))
        return NULL;
    thread->is_inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(!thread->shard || load_relaxed(pmh_recording) != IS_RECORDING) &&
        !pmh_shard_attach()) {
        thread->is_inside = false;
        return NULL;
    }
    lock_acquire(&thread->shard->lock);
    return thread->shard;
}

/* The thread stays inside the runtime. */
HOT_INLINE void shard_unlock(void)
{
    lock_release(&pmh_thread.shard->lock);
}

HOT_INLINE void shard_leave(void)
{
    shard_unlock();
    set_inside(false);
}

struct context *pmh_shard_unwind(struct shard *shard, const struct caller *caller,
                                 struct trace *trace);

/* Returns NULL if memory ran out. */
HOT_INLINE struct context *shard_find_context(struct shard *shard, const struct caller *caller)
{
    struct trace *trace = pmh_trace_for(shard->traces, caller, load_relaxed(&pmh_contexts.seed));
    return likely(trace->context) ? trace->context : pmh_shard_unwind(shard, caller, trace);
}
