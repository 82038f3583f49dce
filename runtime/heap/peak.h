/*
 * The maximum of live bytes in the present interval of the timeline, and each context's share of
 * it, without a counter that threads fight over.
 *
 * Freeing earns a shard credit, and allocating spends it. All the credit together is the distance
 * from the maximum, so an allocation sets a new one just when no shard can pay for it. That starts
 * a new epoch: see struct heap_live_share. The maximum itself is the sum of the shares.
 *
 * Small blocks go without atomic instructions, so the peak can be off by those that other threads
 * are allocating or freeing in the very instant of it.
 */
#pragma once

#include "heap/records.h"

enum {
    SHARD_COUNT = 64,
    LARGEST_UNFENCED = 32 * 1024,
};

struct peak {
    _Alignas(CACHE_LINE) _Atomic uint64_t epoch;
    _Atomic uint64_t creditors; /* a bit for each shard that has freed in this epoch */
    _Atomic uint64_t rose_ms;
    _Alignas(CACHE_LINE) struct lock lock;
    struct {
        _Alignas(2 * CACHE_LINE) _Atomic int64_t balance; /* written under the shard's lock */
        _Atomic int64_t lent; /* to other shards, written under the lock above */
    } credit[SHARD_COUNT];
};

extern struct peak pmh_peak;

/* Pays with the credit of all shards. Returns false if that is too little: this is a new peak. */
bool pmh_peak_borrow(unsigned shard, size_t size);
/* From the first call to the second, the maximum cannot rise. The second starts a new interval. */
void pmh_peak_hold(void);
void pmh_peak_restart(void);

/* Call this before the share changes. */
HOT_INLINE void share_save(struct heap_live_share *share, uint64_t epoch)
{
    if (unlikely(share->epoch != epoch)) {
        share->at_peak = share->live;
        __atomic_store_n(&share->epoch, epoch, __ATOMIC_RELEASE);
    }
}

/* Negative if the shard spent what another was just taking. Its next allocation repays that. */
HOT_INLINE int64_t credit_of(unsigned shard)
{
    return load_relaxed(&pmh_peak.credit[shard].balance) -
           load_relaxed(&pmh_peak.credit[shard].lent);
}

HOT_INLINE void credit_add(unsigned shard, int64_t bytes)
{
    _Atomic int64_t *balance = &pmh_peak.credit[shard].balance;
    store_relaxed(balance, load_relaxed(balance) + bytes);
}

HOT_INLINE bool peak_spend(unsigned shard, size_t size)
{
    if (unlikely(size > LARGEST_UNFENCED || credit_of(shard) < (int64_t)size))
        return load_relaxed(&pmh_peak.creditors) && pmh_peak_borrow(shard, size);
    credit_add(shard, -(int64_t)size);
    return true;
}

HOT_INLINE void peak_earn(unsigned shard, size_t size)
{
    credit_add(shard, (int64_t)size);
    if (unlikely(size > LARGEST_UNFENCED))
        atomic_thread_fence(memory_order_seq_cst);
    if (unlikely(!(load_relaxed(&pmh_peak.creditors) >> shard & 1)))
        atomic_fetch_or(&pmh_peak.creditors, UINT64_C(1) << shard);
}

HOT_INLINE void share_grow(struct heap_live_share *share, unsigned shard, size_t size, uint64_t ms)
{
    const bool paid = peak_spend(shard, size);
    share_save(share, load_relaxed(&pmh_peak.epoch));
    share->live += (int64_t)size;
    if (paid)
        return;
    share->at_peak += (int64_t)size;
    if (unlikely(load_relaxed(&pmh_peak.rose_ms) < ms)) {
        store_relaxed(&pmh_peak.rose_ms, ms);
        pmh_process->peaks[HEAP_BLOCKS].rose_ms = ms;
    }
}

HOT_INLINE void share_shrink(struct heap_live_share *share, unsigned shard, size_t size)
{
    share_save(share, load_relaxed(&pmh_peak.epoch));
    share->live -= (int64_t)size;
    peak_earn(shard, size);
}
