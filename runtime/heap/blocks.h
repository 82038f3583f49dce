/*
 * The program's live blocks, and how their births and deaths are counted.
 *
 * The linked build keeps each struct block in its own allocator's spans, and the preloaded build in
 * a table beside the program's allocator.
 */
#pragma once

#include "heap/shadow.h"
#include "heap/shards.h"

enum {
    LARGEST_CLOCK_SKEW = 1024, /* in ticks */
    LARGEST_SMALL_BLOCK = 4096,
};

struct live_block {
    const char *address; /* NULL if there is none */
    struct block *block;
};

/* Each build defines these two. They require a stopped world. */
void pmh_blocks_visit(void (*visit)(struct live_block, void *), void *argument);
/* It may miss a block that is larger than LARGEST_SMALL_BLOCK. */
struct live_block pmh_small_block_around(uintptr_t address);

/* An empty block holds its own address. */
HOT_INLINE bool block_holds(struct live_block live, uintptr_t address)
{
    const uintptr_t offset = address - (uintptr_t)live.address;
    return offset < (size_t)live.block->size || offset == 0;
}

HOT_INLINE struct life block_life(struct block block, const void *address, struct moment death)
{
    const uint64_t latest = death.ticks + LARGEST_CLOCK_SKEW;
    const struct moment birth = {latest - LOW_BITS(latest - (uint64_t)block.birth, BIRTH_BITS),
                                 (uint16_t)block.cpu};
    return (struct life){block.size, shadow_sum(address, block.size), birth, death};
}

HOT_INLINE struct block begin_life(struct shard *shard, struct context *context, size_t size,
                                   struct moment now)
{
    size = smaller(size, LOW_BITS(SIZE_MAX, SIZE_BITS));
    shard->totals.allocations++;
    shard->totals.bytes_allocated += size;
    const struct held_tally held = tally_acquire(context, shard->index);
    tally_save(held.tally);
    share_grow(&held.tally->share, shard->index, size, now.ticks / TICKS_PER_MS);
    held.tally->live_blocks++;
    held.tally->live_births += now.ticks / TICKS_PER_MS;
    widen(&held.tally->min_size, &held.tally->max_size, size);
    tally_release(held);
    return (struct block){.birth = LOW_BITS(now.ticks, BIRTH_BITS),
                          .context = LOW_BITS(context->id, CONTEXT_ID_BITS),
                          .size = LOW_BITS(size, SIZE_BITS),
                          .cpu = LOW_BITS(now.cpu, CPU_BITS)};
}

HOT_INLINE void end_life(struct shard *shard, struct block block, const void *address,
                         struct moment now)
{
    const struct life life = block_life(block, address, now);
    shard->totals.frees++;
    shard->totals.bytes_freed += life.size;
    struct context *context = context_with_id(block.context);
    const bool is_inherited = context_is_inherited(block.context);
    if (unlikely(is_inherited)) {
        context = life.accesses > 0 ? pmh_context_inherit(context, shard->index) : NULL;
        if (!context)
            return;
    }
    const struct held_tally held = tally_acquire(context, shard->index);
    tally_save(held.tally);
    sum_life(&held.tally->freed, life);
    if (likely(!is_inherited)) {
        held.tally->live_blocks--;
        held.tally->live_births -= life.birth.ticks / TICKS_PER_MS;
        held.tally->short_lived_blocks += now.ticks < life.birth.ticks + TICKS_PER_MS;
        share_shrink(&held.tally->share, shard->index, life.size);
    }
    tally_release(held);
    if (INSTRUMENTED && unlikely(pmh_histogram_mode))
        pmh_context_add_histogram(context, address, life.size);
}
