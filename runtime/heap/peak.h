/*
 * The peak of live bytes and each context's share of it, without a counter that threads fight over.
 *
 * Freeing earns a shard credit, and allocating spends it. All the credit together is the distance
 * from the peak, so an allocation sets a new peak just when no shard can pay for it. A new peak
 * starts a new epoch. A share saves its value the first time it changes in an epoch: until then it
 * is still what it was at the peak. The peak itself is the sum of the shares.
 *
 * Small blocks go without atomic instructions, so the peak can be off by those that other threads
 * are allocating or freeing in the very instant of it.
 */
#pragma once

#include "heap/base.h"

enum {
    SHARD_COUNT = 64,
    LARGEST_UNFENCED = 32 * 1024,
};

/* Either number can be negative where one shard frees what another allocated. */
struct share {
    int64_t live, at_peak;
    uint64_t epoch;
};

struct peak {
    _Alignas(CACHE_LINE) _Atomic uint64_t epoch;
    _Atomic uint64_t creditors; /* a bit for each shard that has freed in this epoch */
    _Alignas(CACHE_LINE) struct lock lock;
    struct {
        _Alignas(2 * CACHE_LINE) _Atomic int64_t balance; /* written under the shard's lock */
        _Atomic int64_t lent; /* to other shards, written under the lock above */
    } credit[SHARD_COUNT];
};

extern struct peak pmh_peak;

/* Pays with the credit of all shards. Returns false if that is too little: this is a new peak. */
bool pmh_peak_borrow(unsigned shard, size_t size);
/* Requires a stopped world. */
void pmh_peak_after_fork(void);

HOT_INLINE void share_settle(struct share *share)
{
    const uint64_t epoch = load_relaxed(&pmh_peak.epoch);
    if (unlikely(share->epoch != epoch)) {
        share->epoch = epoch;
        share->at_peak = share->live;
    }
}

/* Negative if the shard spent what another was just taking. Its next allocation settles that. */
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

HOT_INLINE void share_grow(struct share *share, unsigned shard, size_t size)
{
    const bool paid = peak_spend(shard, size);
    share_settle(share);
    share->live += (int64_t)size;
    if (!paid)
        share->at_peak += (int64_t)size;
}

HOT_INLINE void share_shrink(struct share *share, unsigned shard, size_t size)
{
    share_settle(share);
    share->live -= (int64_t)size;
    peak_earn(shard, size);
}
