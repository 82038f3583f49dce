/* The hot paths. Nearly all that they call is inlined from the headers. */
#include "heap/linked/allocator.h"

#include "common/text.h"
#include "heap/linked/hooks.h"
#include "heap/next.h"
#include "heap/settings.h"
#include "heap/shards.h"

#define HELP_INTERVAL (256 * KIB)

enum {
    ASLEEP_TICKS = 2 * TICKS_PER_MS
};

HOT_INLINE struct block *block_in(struct place place)
{
    return span_block(place.span, span_index_of(place.span, place.address));
}

static void prepare_large(struct span *span, size_t size)
{
    if (span->zeroed)
        pmh_shadow_discard(span->start, span->size);
    else
        shadow_clear(span->start, size);
}

HOT_INLINE void occupy(struct shard *shard, struct place place, size_t size,
                       struct context *context, struct moment now)
{
    if (likely(place.span->owner))
        shadow_clear(place.address, size);
    else
        prepare_large(place.span, size);
    *block_in(place) = begin_life(shard, context, size, now);
}

HOT_INLINE void retire(struct shard *shard, struct place place, struct block *block,
                       struct moment now)
{
    const struct block ended = *block;
    block->context = 0;
    end_life(shard, ended, place.address, now);
}

/* Collects the returned slots of a shard whose threads are asleep or gone. */
static void help(struct shard *shard, uint64_t now)
{
    const uint64_t last_seen = *(volatile uint64_t *)&shard->clock.ticks;
    if (now > last_seen + ASLEEP_TICKS && lock_try(&shard->lock)) {
        pmh_slots_collect(&shard->slots);
        lock_release(&shard->lock);
    }
}

static void return_to_owner(struct shard *shard, struct place place)
{
    struct shard *owner = (void *)((char *)place.span->owner - offsetof(struct shard, slots));
    shard->bytes_returned += place.span->slot_size;
    slots_return(&owner->slots, place.address);
    if (shard->bytes_returned >= HELP_INTERVAL) {
        shard->bytes_returned = 0;
        help(owner, shard->clock.ticks);
    }
}

HOT_INLINE void vacate(struct shard *shard, struct place place)
{
    if (likely(place.span->owner == &shard->slots))
        slots_put_back(place.span, place.address);
    else if (!place.span->owner)
        pmh_span_release(place.span);
    else
        return_to_owner(shard, place);
}

HOT_INLINE struct block *live_block_in(struct place place)
{
    const size_t index = span_index_of(place.span, place.address);
    if (unlikely(index >= place.span->carved || span_slot(place.span, index) != place.address))
        return NULL;
    struct block *block = span_block(place.span, index);
    return likely(block->context) ? block : NULL;
}

static void *warn_not_live(const char *function, const void *address)
{
    pmrt_message(WARNING, "ignoring %s(%p): this block was already freed, or never allocated",
                 function, address);
    return NULL;
}

HOT_INLINE struct place allocate(size_t size, size_t alignment, const struct caller *caller)
{
    struct shard *shard = shard_enter();
    if (unlikely(!shard))
        return (struct place){__libc_memalign(alignment, size), NULL};
    struct context *context = shard_find_context(shard, caller);
    const struct moment now = clock_now(&shard->clock); /* while the context is being fetched */
    struct place place = {0};
    if (likely(context && size <= pmh_settings.max_allocation_size))
        place = slots_take(&shard->slots, size, alignment);
    if (likely(place.address))
        occupy(shard, place, size, context, now);
    shard_leave();
    return place;
}

HOT_INLINE void *announce(struct place place, size_t size)
{
    if (unlikely(pmh_has_hooks) && place.span)
        pmh_run_malloc_hooks(place.address, size);
    return place.address;
}

UNSEEN void *pmh_allocate(size_t size, const struct caller *caller)
{
    return announce(allocate(size, MIN_ALIGNMENT, caller), size);
}

UNSEEN void *pmh_allocate_aligned(size_t size, size_t alignment, const struct caller *caller)
{
    return alignment > LARGEST_ALLOCATION ? NULL
                                          : announce(allocate(size, alignment, caller), size);
}

UNSEEN void *pmh_allocate_zeroed(size_t size, const struct caller *caller)
{
    const struct place place = allocate(size, MIN_ALIGNMENT, caller);
    if (place.address && (!place.span || place.span->owner || !place.span->zeroed))
        explicit_bzero(place.address, size); /* memset would count as the program's accesses */
    return announce(place, size);
}

/* Inside a signal handler that interrupted the runtime, the block just stays live. */
UNSEEN void pmh_free(void *address)
{
    const struct place place = {address, span_of(address)};
    if (unlikely(!place.span)) {
        if (address)
            __libc_free(address);
        return;
    }
    if (unlikely(pmh_has_hooks) && !pmh_run_free_hooks(address))
        return;
    struct shard *shard = shard_enter();
    if (unlikely(!shard))
        return;
    /* Reading the clock takes about as long as these take to arrive. */
    __builtin_prefetch(block_in(place));
    __builtin_prefetch(shadow_counter(address));
    const struct moment now = clock_now(&shard->clock);
    struct block *block = live_block_in(place);
    if (likely(block)) {
        retire(shard, place, block, now);
        vacate(shard, place);
    }
    shard_leave();
    if (unlikely(!block))
        warn_not_live("free", address);
}

/* The old block dies first, so that the peak does not depend on whether the block moves. */
static void *resize(struct shard *shard, struct place old, struct block *block, size_t size,
                    const struct caller *caller)
{
    struct context *context = shard_find_context(shard, caller);
    const struct moment now = clock_now(&shard->clock);
    if (!context || size > pmh_settings.max_allocation_size)
        return NULL;
    const bool moves = !pmh_span_suits(old.span, size);
    const struct place new = moves ? slots_take(&shard->slots, size, MIN_ALIGNMENT) : old;
    if (!new.address)
        return NULL;
    if (moves)
        pmh_next.memcpy(new.address, old.address, smaller(size, block->size));
    retire(shard, old, block, now);
    if (moves)
        vacate(shard, old);
    occupy(shard, new, size, context, now);
    return new.address;
}

static UNSEEN void *reallocate_by_copy(void *old, size_t size, const struct caller *caller)
{
    void *new = pmh_allocate(size, caller);
    if (new) {
        pmh_next.memcpy(new, old, smaller(size, size_of_block_at(old)));
        pmh_free(old);
    }
    return new;
}

UNSEEN void *pmh_reallocate(void *old, size_t size, const struct caller *caller)
{
    const struct place place = {old, span_of(old)};
    if (unlikely(!place.span))
        return __libc_realloc(old, size);
    struct block *block = live_block_in(place);
    if (unlikely(!block))
        return warn_not_live("realloc", old);
    struct shard *shard = unlikely(pmh_has_hooks) ? NULL : shard_enter();
    if (unlikely(!shard))
        return reallocate_by_copy(old, size, caller);
    void *new = resize(shard, place, block, size, caller);
    shard_leave();
    return new;
}

struct live_block pmh_block_at(const void *address)
{
    const struct place place = {(char *)address, span_of(address)};
    struct block *block = place.span ? live_block_in(place) : NULL;
    return (struct live_block){block ? address : NULL, block};
}

static struct live_block block_of_span_around(const struct span *span, const void *address)
{
    if (!span || span->carved == 0)
        return (struct live_block){0};
    const struct live_block live = pmh_block_at(span_slot(span, span_index_of(span, address)));
    return live.address && block_holds(live, (uintptr_t)address) ? live : (struct live_block){0};
}

struct live_block pmh_small_block_around(uintptr_t address)
{
    return block_of_span_around(span_of((const void *)address), (const void *)address);
}

struct live_block pmh_block_around(const void *address)
{
    const struct span *span = span_of(address);
    for (const struct span *each = pmh_newest_span(); each && !span; each = each->older)
        if (each->carved > 0 && (uintptr_t)address - (uintptr_t)each->start < each->size)
            span = each;
    return block_of_span_around(span, address);
}

void pmh_blocks_visit(void (*visit)(struct live_block, void *), void *argument)
{
    for (const struct span *span = pmh_newest_span(); span; span = span->older)
        for (size_t i = 0; i < span->carved; i++)
            if (span_block(span, i)->context)
                visit((struct live_block){span_slot(span, i), span_block(span, i)}, argument);
}
