#include "base/md5_memo.h"

#include "base/hash.h"

enum {
    WAYS = 4
};

/* The slot that holds the pair, or else a free one, or else NULL. */
static _Atomic uint64_t *find_slot(struct md5_memo *memo, uint64_t md5, uint64_t pair)
{
    /* Files list names by the low bits of their MD5s, and so go through the slots in order. */
    for (size_t way = 0; way < WAYS; way++) {
        _Atomic uint64_t *const slot = &memo->slots[(md5 + way) % MD5_MEMO_SLOTS];
        const uint64_t known = atomic_load_explicit(slot, memory_order_relaxed);
        if (known == pair || known == 0)
            return slot;
    }
    return NULL;
}

static uint64_t pair_of(struct span name, uint64_t md5)
{
    return hash_pair(md5, hash_span(name)) ?: 1;
}

bool md5_memo_knows(struct md5_memo *memo, struct span name, uint64_t md5)
{
    const uint64_t pair = pair_of(name, md5);
    _Atomic uint64_t *const slot = find_slot(memo, md5, pair);
    return slot && atomic_load_explicit(slot, memory_order_relaxed) == pair;
}

void md5_memo_remember(struct md5_memo *memo, struct span name, uint64_t md5)
{
    const uint64_t pair = pair_of(name, md5);
    _Atomic uint64_t *const slot = find_slot(memo, md5, pair);
    if (slot)
        atomic_store_explicit(slot, pair, memory_order_relaxed);
}
