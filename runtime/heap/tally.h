/* Adding up the lives of blocks. */
#pragma once

#include "format/heap_records.h"
#include "heap/clock.h"
#include "heap/records.h"

/* Call this before the tally changes. */
HOT_INLINE void tally_save(struct heap_tally_record *tally)
{
    const uint64_t cut = __atomic_load_n(&pmh_process->cut, __ATOMIC_RELAXED);
    if (likely(tally->cut.number == cut))
        return;
    tally->cut.live = tally->share.live;
    tally->cut.live_blocks = tally->live_blocks;
    tally->cut.live_births = tally->live_births;
    tally->cut.short_lived_blocks = tally->short_lived_blocks;
    tally->cut.freed_blocks = tally->freed.alloc_count;
    tally->cut.freed_bytes = tally->freed.total_size;
    __atomic_store_n(&tally->cut.number, cut, __ATOMIC_RELEASE);
    atomic_thread_fence(memory_order_release);
}

/* The whole story of one block. */
struct life {
    uint64_t size, accesses;
    struct moment birth, death;
};

HOT_INLINE struct heap_block summarize(struct life life)
{
    const uint64_t birth = life.birth.ticks / TICKS_PER_MS, death = life.death.ticks / TICKS_PER_MS;
    const uint64_t lifetime = death > birth ? death - birth : 0; /* threads' clocks differ a bit */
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
        .alloc_timestamp = birth,
        .dealloc_timestamp = death,
        .alloc_cpu_id = life.birth.cpu,
        .dealloc_cpu_id = life.death.cpu,
        .num_migrated_cpu = life.birth.cpu != life.death.cpu,
    };
#undef ONE_VALUE
}

static __attribute__((noinline, unused)) void sum_first_life(struct heap_block *sum, uint64_t size,
                                                             uint64_t accesses, struct moment birth,
                                                             struct moment death)
{
    *sum = summarize((struct life){size, accesses, birth, death});
}

HOT_INLINE void widen(uint64_t *least, uint64_t *most, uint64_t value)
{
    if (unlikely(value < *least))
        *least = value;
    if (unlikely(value > *most))
        *most = value;
}

/* heap_block_join for one block, in a third of the instructions: extremes seldom move. */
HOT_INLINE void sum_life(struct heap_block *sum, struct life life)
{
    if (unlikely(sum->alloc_count == 0)) {
        sum_first_life(sum, life.size, life.accesses, life.birth, life.death);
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
