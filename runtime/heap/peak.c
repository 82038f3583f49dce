/* Moving credit between shards. */
#include "heap/peak.h"

struct peak pmh_peak;

static void lend(unsigned shard, int64_t bytes)
{
    _Atomic int64_t *lent = &pmh_peak.credit[shard].lent;
    atomic_store(lent, load_relaxed(lent) + bytes);
}

/* Takes what is wanted and half of the rest, so that two shards soon stop taking turns. */
static int64_t take_credit(unsigned shard, int64_t wanted)
{
    const int64_t held = credit_of(shard);
    if (held == 0)
        return 0;
    const int64_t taken = held > wanted ? wanted + (held - wanted) / 2 : held;
    lend(shard, taken);
    atomic_thread_fence(memory_order_seq_cst);
    const int64_t left = credit_of(shard); /* its owner may have spent more meanwhile */
    if (left >= 0)
        return taken;
    lend(shard, left);
    return taken + left;
}

static void start_epoch(void)
{
    const uint64_t epoch = load_relaxed(&pmh_peak.epoch) + 1;
    pmh_process->peaks[HEAP_BLOCKS].epoch = epoch;
    store_relaxed(&pmh_peak.epoch, epoch);
    /* A shard that freed just now saw its bit set, and counts on it. */
    for (uint64_t shards = atomic_exchange(&pmh_peak.creditors, 0); shards; shards &= shards - 1)
        if (credit_of((unsigned)__builtin_ctzl(shards)) > 0)
            atomic_fetch_or(&pmh_peak.creditors, shards & -shards);
}

bool pmh_peak_borrow(unsigned shard, size_t size)
{
    lock_acquire(&pmh_peak.lock);
    int64_t missing = (int64_t)size - credit_of(shard);
    uint64_t others = load_relaxed(&pmh_peak.creditors) & ~(UINT64_C(1) << shard);
    for (; others && missing > 0; others &= others - 1)
        missing -= take_credit((unsigned)__builtin_ctzl(others), missing);
    credit_add(shard, -credit_of(shard));
    if (missing < 0)
        peak_earn(shard, (size_t)-missing);
    else if (missing > 0)
        start_epoch();
    lock_release(&pmh_peak.lock);
    return missing <= 0;
}

void pmh_peak_hold(void)
{
    lock_acquire(&pmh_peak.lock);
    atomic_fetch_or(&pmh_peak.creditors, 1); /* so that whoever lacks credit waits for the lock */
}

void pmh_peak_restart(void)
{
    for (uint64_t shards = load_relaxed(&pmh_peak.creditors); shards; shards &= shards - 1)
        lend((unsigned)__builtin_ctzl(shards), credit_of((unsigned)__builtin_ctzl(shards)));
    start_epoch();
    lock_release(&pmh_peak.lock);
}
