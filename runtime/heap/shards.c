/* Threads coming and going, and stopping them all. */
#include "heap/shards.h"

#include <pthread.h>

#define GUESTS_SIZE (GUEST_COUNT * sizeof(struct guest))

struct shard pmh_shards[SHARD_COUNT];
THREAD_LOCAL struct thread pmh_thread;

static bool started;
static pthread_key_t exit_key;
static bool has_exit_key;

/* Shards from here on have never been used, and stay untouched. */
static _Atomic unsigned shards_used;
static struct lock roster_lock;

struct thread pmh_step_inside(void)
{
    const struct thread before = pmh_thread;
    pmh_thread.is_inside = true;
    pmh_thread.open = NULL;
    return before;
}

void pmh_step_back(struct thread before)
{
    pmh_thread.open = before.open;
    pmh_thread.is_inside = before.is_inside;
}

bool pmh_is_inside(void)
{
    return pmh_thread.is_inside || (pmh_thread.shard && !pmh_thread.open);
}

/* The thread may go on using the shard in later destructors: the lock makes sharing safe. */
static void on_thread_exit(void *unused)
{
    (void)unused;
    struct shard *shard = shard_enter();
    if (!shard)
        return;
    if (atomic_fetch_sub(&shard->thread_count, 1) == 1)
        pmh_slots_trim(&shard->slots);
    shard_leave(shard);
}

void pmh_shards_start(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    started = true;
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
    fresh->guests = pmh_map(GUESTS_SIZE);
    if (!fresh->guests)
        return best;
    store_release(&shards_used, used + 1);
    return fresh;
}

struct shard *pmh_shard_attach(void)
{
    if (!started || pmh_is_inside())
        return NULL;
    pmh_thread.is_inside = true;
    lock_acquire(&roster_lock);
    struct shard *shard = choose_shard();
    if (shard)
        atomic_fetch_add(&shard->thread_count, 1);
    lock_release(&roster_lock);
    if (shard && has_exit_key)
        pthread_setspecific(exit_key, shard);
    pmh_thread = (struct thread){.shard = shard, .open = shard};
    return shard;
}

struct stopped_world pmh_stop_world(const atomic_uint *hurry)
{
    struct stopped_world stopped = {.roster = pmh_wait_for_lock(&roster_lock, hurry)};
    for (unsigned i = 0; i < load_acquire(&shards_used); i++)
        if (pmh_wait_for_lock(&pmh_shards[i].lock, hurry))
            stopped.shards |= UINT64_C(1) << i;
    return stopped;
}

void pmh_resume_world(struct stopped_world stopped)
{
    for (uint64_t shards = stopped.shards; shards; shards &= shards - 1)
        lock_release(&pmh_shards[__builtin_ctzl(shards)].lock);
    if (stopped.roster)
        lock_release(&roster_lock);
}

void pmh_shards_visit_guests(void (*visit)(const struct guest *, void *), void *argument)
{
    for (unsigned i = 0; i < load_acquire(&shards_used); i++)
        for (size_t j = 0; j < GUEST_COUNT; j++)
            if (pmh_shards[i].guests[j].context)
                visit(&pmh_shards[i].guests[j], argument);
}

struct shard_totals pmh_shard_totals(void)
{
    struct shard_totals totals = {0};
    for (unsigned i = 0; i < load_acquire(&shards_used); i++) {
        totals.bytes_freed += pmh_shards[i].totals.bytes_freed;
        totals.frees += pmh_shards[i].totals.frees;
    }
    for (unsigned i = 0; i < load_acquire(&shards_used); i++) {
        totals.bytes_allocated += pmh_shards[i].totals.bytes_allocated;
        totals.allocations += pmh_shards[i].totals.allocations;
    }
    return totals;
}

/* The guests keep their inherited contexts, which no dump of this process lists. */
void pmh_shards_after_fork(void)
{
    for (unsigned i = 0; i < load_relaxed(&shards_used); i++) {
        store_relaxed(&pmh_shards[i].thread_count, &pmh_shards[i] == pmh_thread.shard);
        store_relaxed(&pmh_peak.credit[i].bytes, 0);
    }
    store_relaxed(&pmh_peak.creditors, 0);
}
