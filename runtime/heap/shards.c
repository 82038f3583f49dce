/* Threads coming and going, and stopping them all. */
#include "heap/shards.h"

#include "common/files.h"
#include "heap/process.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    MOVE_PATIENCE_MS = 3000
};

struct shard pmh_shards[SHARD_COUNT];
struct lock pmh_move_gate;
THREAD_LOCAL struct thread pmh_thread;

static const _Atomic uint8_t not_started = IS_NOT_RECORDING;
const _Atomic uint8_t *pmh_recording = &not_started;
static _Atomic uint8_t *recording_page;

static pthread_key_t exit_key;
static bool has_exit_key;

/* Shards from here on have never been used, and stay untouched. */
static _Atomic unsigned shards_used;
static struct lock roster_lock;

/* The thread may go on using the shard in later destructors. */
static void on_thread_exit(void *unused)
{
    (void)unused;
    struct shard *shard = shard_enter();
    if (!shard)
        return;
#ifndef PROFMILL_PRELOAD
    if (load_relaxed(&shard->thread_count) == 1)
        pmh_slots_trim(&shard->slots);
#endif
    atomic_fetch_sub(&shard->thread_count, 1);
    shard_leave();
}

bool pmh_shards_start(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    recording_page = pmh_map(pmrt_page_size());
    if (!recording_page)
        return false;
    pmh_advise((void *)recording_page, pmrt_page_size(), MADV_WIPEONFORK);
    store_relaxed(recording_page, IS_RECORDING);
    pmh_recording = recording_page;
    return true;
}

void pmh_shards_stop(void)
{
    pmh_recording = &not_started;
}

static struct shard *choose_shard(void)
{
    const unsigned used = load_relaxed(&shards_used);
    struct shard *best = used > 0 ? pmh_shards : NULL;
    for (struct shard *shard = pmh_shards; shard < pmh_shards + used; shard++)
        if (load_relaxed(&shard->thread_count) < load_relaxed(&best->thread_count))
            best = shard;
    if (used == SHARD_COUNT || (best && load_relaxed(&best->thread_count) == 0))
        return best;
    struct shard *fresh = &pmh_shards[used];
    fresh->index = used;
    fresh->traces = pmh_map(TRACE_COUNT * sizeof *fresh->traces);
    if (!fresh->traces)
        return best;
    store_release(&shards_used, used + 1);
    return fresh;
}

static void attach(struct thread *thread)
{
    lock_acquire(&roster_lock);
    struct shard *shard = thread->shard = choose_shard();
    if (shard)
        atomic_fetch_add(&shard->thread_count, 1);
    lock_release(&roster_lock);
    if (shard && has_exit_key)
        pthread_setspecific(exit_key, shard);
}

bool pmh_shard_attach(void)
{
    pmh_notice_fork();
    if (!pmh_thread.shard && pmh_is_recording())
        attach(&pmh_thread);
    return pmh_thread.shard && pmh_is_recording();
}

struct context *pmh_shard_unwind(struct shard *shard, const struct caller *caller,
                                 struct trace *trace)
{
    struct stack *stack = &shard->stack;
    stack->hash = load_relaxed(&pmh_contexts.seed);
    if (likely(pmh_settings.fast_unwind_on_malloc))
        pmh_unwind(stack, caller, pmh_settings.malloc_context_size, trace);
    else
        pmh_unwind_with_libgcc(stack, caller, pmh_settings.malloc_context_size);
    return trace->context = context_find(stack->hash) ?: pmh_context_intern(stack, shard->index);
}

struct stopped_world pmh_stop_world(const atomic_uint *urgent)
{
    struct stopped_world stopped = {.roster = pmh_wait_for_lock(&roster_lock, urgent)};
    for (unsigned i = 0; i < load_acquire(&shards_used); i++)
        if (pmh_wait_for_lock(&pmh_shards[i].lock, urgent))
            stopped.shards |= UINT64_C(1) << i;
    return stopped;
}

struct stopped_world pmh_stop_world_between_moves(const atomic_uint *urgent)
{
    const uint64_t deadline = pmh_clock_read_ms() + MOVE_PATIENCE_MS;
    const bool has_gate = lock_try(&pmh_move_gate);
    struct stopped_world stopped = pmh_stop_world(urgent);
    for (uint64_t attempt = 0;
         pmh_shard_totals().moving_blocks > 0 && pmh_clock_read_ms() < deadline; attempt++) {
        pmh_resume_world(stopped);
        pmh_back_off(attempt);
        stopped = pmh_stop_world(urgent);
    }
    stopped.move_gate = has_gate;
    return stopped;
}

void pmh_resume_world(struct stopped_world stopped)
{
    if (stopped.move_gate)
        lock_release(&pmh_move_gate);
    for (uint64_t shards = stopped.shards; shards; shards &= shards - 1)
        lock_release(&pmh_shards[__builtin_ctzl(shards)].lock);
    if (stopped.roster)
        lock_release(&roster_lock);
}

struct shard_totals pmh_shard_totals(void)
{
    struct shard_totals totals = {0};
    for (unsigned i = 0; i < load_acquire(&shards_used); i++) {
        totals.bytes_freed += pmh_shards[i].totals.bytes_freed;
        totals.frees += pmh_shards[i].totals.frees;
        totals.moving_blocks += pmh_shards[i].totals.moving_blocks;
    }
    for (unsigned i = 0; i < load_acquire(&shards_used); i++) {
        totals.bytes_allocated += pmh_shards[i].totals.bytes_allocated;
        totals.allocations += pmh_shards[i].totals.allocations;
    }
    return totals;
}

void pmh_shards_after_fork(void)
{
    store_relaxed(recording_page, IS_RECORDING);
    lock_release(&pmh_move_gate);
    for (unsigned i = 0; i < load_relaxed(&shards_used); i++) {
        struct shard *shard = &pmh_shards[i];
        store_relaxed(&shard->thread_count, shard == pmh_thread.shard);
        shard->totals.moving_blocks = 0;
    }
}
