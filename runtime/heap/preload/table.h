/*
 * The table of live blocks, which the preloaded build keeps beside the program's allocator.
 *
 * Each 4 KiB of address space in which a block has started has a small table of its own, found
 * through a two-level directory. So neighbours in memory are neighbours here too, and threads that
 * work on different pages share no lock. A page's table divides the page evenly among its buckets,
 * each one cache line of four blocks, and is replaced by a finer one when a bucket overflows.
 *
 * Every function requires the lock of some shard.
 */
#pragma once

#include "heap/blocks.h"

enum {
    TABLE_PAGE_BITS = 12,
    TABLE_PAGE_SIZE = 1 << TABLE_PAGE_BITS,
    DIRECTORY_BITS = 18, /* for each level */
    DIRECTORY_SIZE = 1 << DIRECTORY_BITS,
    BUCKET_SIZE = CACHE_LINE / sizeof(struct block),
    /* An entry of the directory is the address of the buckets, with these in its low bits. */
    ORDER_MASK = 0xf, /* there are 2^order buckets */
    PAGE_LOCKED = 0x10,
};

typedef _Atomic uintptr_t page_entry;

extern page_entry *_Atomic pmh_directory[DIRECTORY_SIZE];

/* These return NULL, or the old entry, if memory ran out. */
page_entry *pmh_table_add_leaf(uintptr_t address);
uintptr_t pmh_table_refine(uintptr_t entry, uintptr_t address);
uintptr_t pmh_table_wait_for_page(page_entry *page);

HOT_INLINE page_entry *page_of(uintptr_t address)
{
    const uintptr_t number = address >> TABLE_PAGE_BITS;
    page_entry *leaf = load_acquire(&pmh_directory[(number >> DIRECTORY_BITS) % DIRECTORY_SIZE]);
    return likely(leaf) ? &leaf[number % DIRECTORY_SIZE] : NULL;
}

/* Storing the entry again unlocks the page. */
HOT_INLINE uintptr_t page_lock(page_entry *page)
{
    if (__libc_single_threaded)
        return load_relaxed(page);
    const uintptr_t entry = atomic_exchange_explicit(page, PAGE_LOCKED, memory_order_acquire);
    return likely(entry != PAGE_LOCKED) ? entry : pmh_table_wait_for_page(page);
}

HOT_INLINE struct block *buckets_of(uintptr_t entry)
{
    return (struct block *)(entry & ~(uintptr_t)(CACHE_LINE - 1));
}

HOT_INLINE struct block *bucket_for(uintptr_t entry, uintptr_t address)
{
    const size_t bucket = address % TABLE_PAGE_SIZE << (entry & ORDER_MASK) >> TABLE_PAGE_BITS;
    return buckets_of(entry) + bucket * BUCKET_SIZE;
}

/* Zero is the key of an empty place. */
HOT_INLINE unsigned key_of(uintptr_t address)
{
    return address % TABLE_PAGE_SIZE + 1;
}

/* A bit for each place of the bucket that has the key. A loop that stops early would mispredict. */
HOT_INLINE unsigned places_with(const struct block *bucket, unsigned key)
{
    return (unsigned)(bucket[0].key == key) | (unsigned)(bucket[1].key == key) << 1 |
           (unsigned)(bucket[2].key == key) << 2 | (unsigned)(bucket[3].key == key) << 3;
}

/* The place that has the address, or else an empty one, or else NULL. */
HOT_INLINE struct block *place_for(uintptr_t entry, uintptr_t address)
{
    if (unlikely(!entry))
        return NULL;
    struct block *bucket = bucket_for(entry, address);
    const unsigned places = places_with(bucket, key_of(address)) ?: places_with(bucket, 0);
    return likely(places) ? &bucket[__builtin_ctz(places)] : NULL;
}

HOT_INLINE void table_prefetch(uintptr_t address)
{
    const page_entry *page = page_of(address);
    if (likely(page))
        __builtin_prefetch(bucket_for(load_relaxed(page), address), 1);
}

/* Returns what was at the address before, or else `block` itself if memory ran out. */
HOT_INLINE struct block table_exchange(uintptr_t address, struct block block)
{
    page_entry *page = page_of(address) ?: pmh_table_add_leaf(address);
    if (unlikely(!page))
        return block;
    uintptr_t entry = page_lock(page);
    struct block *place = place_for(entry, address);
    if (unlikely(!place)) {
        entry = pmh_table_refine(entry, address);
        place = place_for(entry, address);
    }
    struct block before = block;
    if (likely(place)) {
        before = *place;
        block.key = LOW_BITS(key_of(address), KEY_BITS);
        *place = block;
    }
    store_release(page, entry);
    return before;
}

/* Returns the block that it removed, which has no context if there was none. */
HOT_INLINE struct block table_remove(uintptr_t address)
{
    struct block block = {0};
    page_entry *page = page_of(address);
    if (unlikely(!page))
        return block;
    const uintptr_t entry = page_lock(page);
    struct block *bucket = bucket_for(entry, address);
    const unsigned places = likely(entry) ? places_with(bucket, key_of(address)) : 0;
    if (likely(places)) {
        block = bucket[__builtin_ctz(places)];
        bucket[__builtin_ctz(places)] = (struct block){0};
    }
    store_release(page, entry);
    return block;
}
