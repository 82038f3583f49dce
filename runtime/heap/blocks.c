/* The hot paths. Nearly all that they call is inlined from the headers. */
#include "heap/blocks.h"

#include "common/text.h"
#include "heap/hooks.h"
#include "heap/next.h"
#include "heap/settings.h"
#include "heap/shards.h"

#define HELP_INTERVAL (256 * KIB)

static __attribute__((noinline)) void capture_slowly(struct stack *stack,
                                                     const struct caller *caller)
{
    if (!pmh_settings.fast_unwind_on_malloc) {
        pmh_unwind_with_libgcc(stack, caller, pmh_settings.malloc_context_size);
        return;
    }
    pmh_find_stack_bounds();
    stack_walk(stack, caller, pmh_settings.malloc_context_size);
}

HOT_INLINE struct context *find_context(struct shard *shard, const struct caller *caller)
{
    struct stack *stack = &shard->stack;
    stack->hash = load_relaxed(&pmh_contexts.seed);
    if (unlikely(!pmh_settings.fast_unwind_on_malloc || (INSTRUMENTED && !pmh_stack_bounds.high)))
        capture_slowly(stack, caller);
    else if (INSTRUMENTED)
        stack_walk(stack, caller, pmh_settings.malloc_context_size);
    else
        pmh_unwind_with_cache(stack, caller, pmh_settings.malloc_context_size);
    struct context *context = context_find(stack->hash);
    return likely(context) ? context : pmh_context_intern(stack, shard->index);
}

HOT_INLINE struct block *block_in(struct place place)
{
    return span_block(place.span, span_index_of(place.span, place.address));
}

static void prepare_large(struct span *span, size_t size)
{
    span->large_size = size;
    if (span->zeroed)
        pmh_shadow_discard(span->start, span->size);
    else
        shadow_clear(span->start, size);
}

HOT_INLINE void begin_life(struct shard *shard, struct place place, size_t size,
                           struct context *context, struct moment now)
{
    if (likely(place.span->owner))
        shadow_clear(place.address, size);
    else
        prepare_large(place.span, size);
    const uint64_t origin = (uint64_t)context << ORIGIN_CPU_BITS | now.cpu;
    *block_in(place) = (struct block){now.time, (uint32_t)size, origin};
    shard->totals.allocations++;
    shard->totals.bytes_allocated += size;
    share_grow(&shard_tally(shard, context)->share, shard->index, size);
}

HOT_INLINE void end_life(struct shard *shard, struct place place, struct block *block,
                         struct moment now)
{
    struct context *context = block_context(block);
    const size_t size = block_size(place.span, block);
    const struct life life = block_life(block, place.address, size, now);
    block->origin = 0;
    shard->totals.frees++;
    shard->totals.bytes_freed += size;
    if (unlikely(context_is_inherited(context)))
        return;
    struct tally *tally = shard_tally(shard, context);
    tally_add(tally, life);
    share_shrink(&tally->share, shard->index, size);
    if (INSTRUMENTED && unlikely(pmh_histogram_mode))
        pmh_context_add_histogram(context, place.address, size);
}

static void return_to_owner(struct shard *shard, struct place place)
{
    struct shard *owner = (void *)((char *)place.span->owner - offsetof(struct shard, slots));
    shard->bytes_returned += place.span->slot_size;
    slots_return(&owner->slots, place.address);
    if (shard->bytes_returned >= HELP_INTERVAL) {
        shard->bytes_returned = 0;
        pmh_shard_help(owner, shard->clock.milliseconds);
    }
}

HOT_INLINE void vacate(struct shard *shard, struct place place)
{
    if (likely(place.span->owner == &shard->slots))
        slots_put_back(place.span, place.address);
    else if (!place.span->owner)
        pmh_span_release(place.span);
    else if (!slots_borrow(&shard->slots, place))
        return_to_owner(shard, place);
}

HOT_INLINE struct block *live_block_in(struct place place)
{
    const size_t index = span_index_of(place.span, place.address);
    if (unlikely(index >= place.span->carved || span_slot(place.span, index) != place.address))
        return NULL;
    struct block *block = span_block(place.span, index);
    return likely(block->origin) ? block : NULL;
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
    struct context *context = find_context(shard, caller);
    const struct moment now = clock_now(&shard->clock); /* while the context is being fetched */
    struct place place = {0};
    if (likely(context && size <= pmh_settings.max_allocation_size))
        place = slots_take(&shard->slots, size, alignment);
    if (likely(place.address))
        begin_life(shard, place, size, context, now);
    shard_leave();
    return place;
}

HOT_INLINE void *announce(struct place place, size_t size)
{
    if (INSTRUMENTED && unlikely(pmh_has_hooks) && place.span)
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
    if (INSTRUMENTED && unlikely(pmh_has_hooks) && !pmh_run_free_hooks(address))
        return;
    struct shard *shard = shard_enter();
    if (unlikely(!shard))
        return;
    /* Reading the clock takes about as long as these take to arrive. */
    __builtin_prefetch(block_in(place));
    if (INSTRUMENTED)
        __builtin_prefetch(shadow_counter(address));
    const struct moment now = clock_now(&shard->clock);
    struct block *block = live_block_in(place);
    if (likely(block)) {
        end_life(shard, place, block, now);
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
    struct context *context = find_context(shard, caller);
    const struct moment now = clock_now(&shard->clock);
    if (!context || size > pmh_settings.max_allocation_size)
        return NULL;
    const bool moves = !pmh_span_suits(old.span, size);
    const struct place new = moves ? slots_take(&shard->slots, size, MIN_ALIGNMENT) : old;
    if (!new.address)
        return NULL;
    if (moves)
        pmh_next.memcpy(new.address, old.address, smaller(size, block_size(old.span, block)));
    end_life(shard, old, block, now);
    if (moves)
        vacate(shard, old);
    begin_life(shard, new, size, context, now);
    return new.address;
}

static UNSEEN void *reallocate_by_copy(void *old, size_t size, const struct caller *caller)
{
    void *new = pmh_allocate(size, caller);
    if (new) {
        pmh_next.memcpy(new, old, smaller(size, pmh_block_at(old).size));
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
    struct shard *shard = INSTRUMENTED && unlikely(pmh_has_hooks) ? NULL : shard_enter();
    if (unlikely(!shard))
        return reallocate_by_copy(old, size, caller);
    void *new = resize(shard, place, block, size, caller);
    shard_leave();
    return new;
}

struct live_block pmh_block_at(const void *address)
{
    const struct place place = {(char *)address, span_of(address)};
    const struct block *block = place.span ? live_block_in(place) : NULL;
    return block ? (struct live_block){address, block_size(place.span, block)}
                 : (struct live_block){0};
}

struct live_block pmh_block_around(const void *address)
{
    const struct span *span = span_of(address);
    for (const struct span *each = pmh_newest_span(); each && !span; each = each->older)
        if (each->carved > 0 && (uintptr_t)address - (uintptr_t)each->start < each->size)
            span = each;
    if (!span)
        return (struct live_block){0};
    const struct live_block block = pmh_block_at(span_slot(span, span_index_of(span, address)));
    const bool holds = (uintptr_t)address - (uintptr_t)block.address < block.size + !block.size;
    return holds ? block : (struct live_block){0};
}
