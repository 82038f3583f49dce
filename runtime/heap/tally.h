/* A tally sums up the freed blocks of one context, and holds its share of the live bytes. */
#pragma once

#include "format/heap_raw.h"
#include "heap/clock.h"
#include "heap/peak.h"

/* Zero is an empty tally. */
struct tally {
    struct share share;
    struct heap_block sum;
};

/* Accesses per 8 bytes, summed over blocks. Zero is an empty histogram. */
struct histogram {
    uint64_t *counts;
    size_t length, capacity;
};

/* These return false if the arena could not supply a longer array. */
bool pmh_histogram_reserve(struct histogram *histogram, size_t length, struct arena *arena);
bool pmh_histogram_add(struct histogram *histogram, const void *block, size_t size,
                       struct arena *arena);

void pmh_tally_merge(struct tally *into, const struct tally *from);

/* The whole story of one block. */
struct life {
    uint64_t size, accesses;
    struct moment birth, death;
};

HOT_INLINE struct heap_block summarize(struct life life)
{
    /* Two threads' clocks can differ by one tick, which must not look like 49 days. */
    const uint32_t elapsed = life.death.time - life.birth.time;
    const uint64_t lifetime = elapsed == UINT32_MAX ? 0 : elapsed;
    const uint64_t density = life.size > 0 ? life.accesses * 100 / life.size : 0;
    const uint64_t per_second = lifetime > 1 ? density * 1000 / lifetime : density * 1000;
#define ONE_VALUE(name, value) .total_##name = (value), .min_##name = (value), .max_##name = (value)
    return (struct heap_block){
        .alloc_count = 1,
        ONE_VALUE(access_count, life.accesses),
        ONE_VALUE(size, life.size),
        ONE_VALUE(lifetime, lifetime),
        ONE_VALUE(access_density, density),
        ONE_VALUE(lifetime_access_density, per_second),
        .alloc_timestamp = life.birth.time,
        .dealloc_timestamp = life.death.time,
        .alloc_cpu_id = life.birth.cpu,
        .dealloc_cpu_id = life.death.cpu,
        .num_migrated_cpu = life.birth.cpu != life.death.cpu,
    };
#undef ONE_VALUE
}

void pmh_tally_add_first(struct tally *tally, uint64_t size, uint64_t accesses, struct moment birth,
                         struct moment death);

HOT_INLINE void widen(uint64_t *least, uint64_t *most, uint64_t value)
{
    if (unlikely(value < *least))
        *least = value;
    if (unlikely(value > *most))
        *most = value;
}

/* heap_block_append for one block, in a third of the instructions: extremes seldom move. */
HOT_INLINE void tally_add(struct tally *tally, struct life life)
{
    struct heap_block *sum = &tally->sum;
    if (unlikely(sum->alloc_count == 0)) {
        pmh_tally_add_first(tally, life.size, life.accesses, life.birth, life.death);
        return;
    }
    const struct heap_block one = summarize(life);
#define ADD(name)                          \
    sum->total_##name += one.total_##name; \
    widen(&sum->min_##name, &sum->max_##name, one.total_##name)
    ADD(size);
    ADD(lifetime);
    if (INSTRUMENTED) {
        ADD(access_count);
        ADD(access_density);
        ADD(lifetime_access_density);
    }
#undef ADD
    sum->alloc_count++;
    sum->num_migrated_cpu += one.num_migrated_cpu;
    heap_block_count_likeness(sum, &one);
    sum->alloc_timestamp = one.alloc_timestamp;
    sum->dealloc_timestamp = one.dealloc_timestamp;
    sum->alloc_cpu_id = one.alloc_cpu_id;
    sum->dealloc_cpu_id = one.dealloc_cpu_id;
}
