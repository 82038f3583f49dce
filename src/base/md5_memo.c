#include "base/md5_memo.h"

#include "base/hash.h"

bool md5_memo_check(struct md5_memo *memo, struct span name, uint64_t md5)
{
    if (!memo)
        return name_md5(name) == md5;
    /* Files list names by the low bits of their MD5s, and so go through the slots in order. */
    _Atomic uint64_t *const slot = &memo->slots[md5 % MD5_MEMO_SLOTS];
    const uint64_t pair = hash_pair(md5, hash_span(name));
    const uint64_t known = atomic_load_explicit(slot, memory_order_relaxed);
    if (known == pair)
        return true;
    if (name_md5(name) != md5)
        return false;
    if (known == 0)
        atomic_store_explicit(slot, pair, memory_order_relaxed);
    return true;
}
