/*
 * The allocator. Blocks of up to 32 KiB get a slot in a span of their size class; larger ones get
 * a span each. Every shard owns its spans, and the caller holds that shard's lock.
 *
 * Slots are multiples of the shadow's 64 bytes. Their struct blocks lie
 * at the end of the span, except that the smallest slots keep theirs in their own last 16 bytes.
 */
#pragma once

#include "heap/linked/spans.h"

enum {
    MIN_ALIGNMENT = 16,
    LARGEST_SLOT = 32 * 1024,
    CLASS_COUNT = 48,
};

struct slots {
    struct span *with_room[CLASS_COUNT];
    struct span *last_with_room[CLASS_COUNT]; /* stale while the list is empty */
    uint32_t spans_added[CLASS_COUNT];
    /* Slots that other shards freed, linked through their first words. Needs no lock. */
    _Alignas(CACHE_LINE) void *_Atomic returned;
};

/* A slot and its span. Both are NULL if memory ran out. */
struct place {
    char *address;
    struct span *span;
};

extern uint8_t pmh_class_of_size[LARGEST_SLOT / MIN_ALIGNMENT + 1];

void pmh_slots_start(void);
struct place pmh_slots_take_slowly(struct slots *slots, size_t size, size_t alignment);
void pmh_slots_relist(struct span *span);
/* Puts the returned slots back into their spans. */
void pmh_slots_collect(struct slots *slots);
/* Also releases the empty spans that were kept for the next block. */
void pmh_slots_trim(struct slots *slots);
/* Whether a block of `size` would be at home in this span. */
bool pmh_span_suits(const struct span *span, size_t size);

HOT_INLINE unsigned class_of(size_t size)
{
    return pmh_class_of_size[(size + MIN_ALIGNMENT - 1) / MIN_ALIGNMENT];
}

/* Requires the first span of a list. A span leaves its list when it becomes full. */
HOT_INLINE struct place take_from(struct slots *slots, struct span *span)
{
    char *slot = span->free_slots;
    if (slot) {
        void *next = span->free_slots = *(void **)slot;
        *(void **)slot = NULL;                  /* or the scan at exit might follow the link */
        __builtin_prefetch(next ? next : slot); /* NULL would cost a walk of the page tables */
    } else {
        slot = span_slot(span, span->carved++);
    }
    if (unlikely(++span->used == span->capacity)) {
        slots->with_room[span->size_class] = span->next;
        if (span->next)
            span->next->previous = NULL;
    }
    return (struct place){slot, span};
}

/* `alignment` is a power of two. */
HOT_INLINE struct place slots_take(struct slots *slots, size_t size, size_t alignment)
{
    if (likely(size <= LARGEST_SLOT && alignment <= MIN_ALIGNMENT)) {
        struct span *span = slots->with_room[class_of(size)];
        if (likely(span))
            return take_from(slots, span);
    }
    return pmh_slots_take_slowly(slots, size, alignment);
}

/* For the span's owner. */
HOT_INLINE void slots_put_back(struct span *span, void *slot)
{
    *(void **)slot = span->free_slots;
    span->free_slots = slot;
    const bool was_full = span->used-- == span->capacity;
    if (unlikely(was_full || (span->used == 0 && (span->next || span->previous))))
        pmh_slots_relist(span);
}

/* For any other shard. */
HOT_INLINE void slots_return(struct slots *owner, void *slot)
{
    void *first = load_relaxed(&owner->returned);
    do
        *(void **)slot = first;
    while (!atomic_compare_exchange_weak(&owner->returned, &first, slot));
}
