/* Moving credit between shards. */
#include "heap/peak.h"

struct peak pmh_peak;

/* Takes what is wanted and half of the rest, so that two shards soon stop taking turns. */
static size_t take_credit(unsigned shard, size_t wanted)
{
    _Atomic size_t *credit = &pmh_peak.credit[shard].bytes;
    size_t held = atomic_load(credit);
    while (held > 0) {
        const size_t taken = held > wanted ? wanted + (held - wanted) / 2 : held;
        if (atomic_compare_exchange_weak(credit, &held, held - taken))
            return taken;
    }
    return 0;
}

static void start_epoch(void)
{
    store_relaxed(&pmh_peak.epoch, load_relaxed(&pmh_peak.epoch) + 1);
    /* A shard that freed just now saw its bit set, and counts on it. */
    for (uint64_t shards = atomic_exchange(&pmh_peak.creditors, 0); shards; shards &= shards - 1)
        if (atomic_load(&pmh_peak.credit[__builtin_ctzl(shards)].bytes) > 0)
            atomic_fetch_or(&pmh_peak.creditors, shards & -shards);
}

bool pmh_peak_borrow(unsigned shard, size_t size)
{
    lock_acquire(&pmh_peak.lock);
    size_t taken = 0;
    uint64_t shards = atomic_load(&pmh_peak.creditors);
    for (; shards && taken < size; shards &= shards - 1)
        taken += take_credit((unsigned)__builtin_ctzl(shards), size - taken);
    if (taken > size)
        peak_earn(shard, taken - size);
    else if (taken < size)
        start_epoch();
    lock_release(&pmh_peak.lock);
    return taken >= size;
}
