/* The hot paths of the preloaded build. Nearly all that they call is inlined from the headers. */
#include "heap/preload/watch.h"

#include "heap/preload/table.h"

HOT_INLINE void record_birth(struct shard *shard, struct context *context, const void *address,
                             size_t size, struct moment now)
{
    if (unlikely(!context))
        return;
    const struct block before =
        table_exchange((uintptr_t)address, begin_life(shard, context, size, now));
    if (unlikely(before.context)) { /* it was freed in a way that we cannot see */
        end_life(shard, before, address, now);
        if (!before.key)
            pmh_set_flag(HEAP_OUT_OF_MEMORY);
    }
    pmh_thread.last_block = ~(uintptr_t)address;
}

UNSEEN void *pmh_watch_allocated(void *block, size_t size, const struct caller *caller)
{
    set_inside(false);
    struct shard *shard = likely(block) ? shard_enter() : NULL;
    if (unlikely(!shard))
        return block;
    table_prefetch((uintptr_t)block);
    struct context *context = shard_find_context(shard, caller);
    record_birth(shard, context, block, size, clock_now(&shard->clock));
    shard_leave();
    return block;
}

UNSEEN bool pmh_watch_freeing(const void *block)
{
    struct shard *shard = likely(block) ? shard_enter() : NULL;
    if (unlikely(!shard))
        return watch_begin();
    /* Reading the clock takes about as long as these take to arrive. The allocator needs the
     * second. */
    table_prefetch((uintptr_t)block);
    __builtin_prefetch((const char *)block - 1, 1);
    const struct moment now = clock_now(&shard->clock);
    const struct block removed = table_remove((uintptr_t)block);
    if (likely(removed.context))
        end_life(shard, removed, block, now);
    shard_unlock();
    return true;
}

/* A block counts as moving while the table has neither its old nor its new address. */
UNSEEN bool pmh_watch_move_begin(struct move *move, const void *block)
{
    if (unlikely(load_relaxed(&pmh_move_gate.held)) && !pmh_thread.is_inside)
        pmh_wait_until_free(&pmh_move_gate, NULL);
    struct shard *shard = shard_enter();
    if (unlikely(!shard))
        return false;
    *move = (struct move){block, table_remove((uintptr_t)block)};
    shard->totals.moving_blocks++;
    shard_unlock();
    return true;
}

/* The old block dies first, so that the peak does not depend on whether the block moves. */
UNSEEN void *pmh_watch_move_end(const struct move *move, void *block, size_t size, bool is_freed,
                                const struct caller *caller)
{
    set_inside(false);
    struct shard *shard = shard_enter();
    if (unlikely(!shard))
        return block;
    struct context *context = block ? shard_find_context(shard, caller) : NULL;
    const struct moment now = clock_now(&shard->clock);
    if (move->block.context && (block || is_freed))
        end_life(shard, move->block, move->from, now);
    else if (move->block.context)
        table_exchange((uintptr_t)move->from, move->block);
    record_birth(shard, context, block, size, now);
    shard->totals.moving_blocks--;
    shard_leave();
    return block;
}
