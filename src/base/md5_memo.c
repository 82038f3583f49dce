#include "base/md5_memo.h"

#include "base/hash.h"

enum {
    WAYS = 4
};

bool md5_memo_check(struct md5_memo *memo, struct span name, uint64_t md5)
{
    if (!memo)
        return name_md5(name) == md5;
    /* Files list names by the low bits of their MD5s, and so go through the slots in order. */
    const uint64_t pair = hash_pair(md5, hash_span(name));
    _Atomic uint64_t *free_slot = NULL;
    for (size_t way = 0; way < WAYS && !free_slot; way++) {
        _Atomic uint64_t *const slot = &memo->slots[(md5 + way) % MD5_MEMO_SLOTS];
        const uint64_t known = atomic_load_explicit(slot, memory_order_relaxed);
        if (known == pair)
            return true;
        if (known == 0)
            free_slot = slot;
    }
    if (name_md5(name) != md5)
        return false;
    if (free_slot)
        atomic_store_explicit(free_slot, pair, memory_order_relaxed);
    return true;
}
