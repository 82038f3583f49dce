/*
 * Spans: the runs of pages that hold the program's blocks, and the map from an address to its span.
 *
 * A span is either cut into equal slots (see slots.h) or holds one large block. A span that falls
 * empty stays in memory for reuse, as long as that does not raise the program's footprint.
 */
#pragma once

#include "heap/block.h"

struct span {
    char *start;
    char *blocks;        /* the struct block of slot 0 */
    uint64_t reciprocal; /* of slot_size, times 2^40; 0 for a large block */
    uint32_t block_stride;
    uint32_t slot_size;
    uint32_t capacity; /* in slots */
    uint32_t carved;   /* the slots from here on have never been used */
    uint8_t size_class;
    bool zeroed;         /* when it was acquired */
    struct slots *owner; /* NULL for a large block */
    size_t size;

    /* The owner writes these with every block, so they keep off the line that all threads read. */
    _Alignas(CACHE_LINE) void *free_slots; /* linked through their first words */
    uint32_t used;
    struct span *next, *previous; /* in its owner's list, or in a list of empty spans */
    struct block large_block;
    struct span *older; /* in the list of all spans */
};

enum {
    MAP_PAGE_BITS = 12,
    MAP_LEVEL_BITS = 18,
    MAP_LEVEL_SIZE = 1 << MAP_LEVEL_BITS,
    RECIPROCAL_BITS = 40,
};

extern struct span **pmh_span_map[MAP_LEVEL_SIZE];

/* A span of at least `size` bytes with `carved` at 0, or NULL. */
struct span *pmh_span_acquire(size_t size, size_t alignment);
void pmh_span_release(struct span *span);
/* Gives the memory of all empty spans back to the system. */
void pmh_spans_purge(void);

/* The head of the list of all spans, in use or not. The list only grows. */
struct span *pmh_newest_span(void);

struct span_totals {
    size_t in_use, idle; /* in memory */
    size_t purged;       /* address space only */
};

struct span_totals pmh_span_totals(void);

/* NULL if the memory is not ours, and perhaps for the inside of a large block. */
HOT_INLINE struct span *span_of(const void *address)
{
    const uintptr_t page = (uintptr_t)address >> MAP_PAGE_BITS;
    struct span **leaf = pmh_span_map[(page >> MAP_LEVEL_BITS) % MAP_LEVEL_SIZE];
    return likely(leaf) ? leaf[page % MAP_LEVEL_SIZE] : NULL;
}

HOT_INLINE size_t span_index_of(const struct span *span, const void *address)
{
    return ((size_t)((const char *)address - span->start) * span->reciprocal) >> RECIPROCAL_BITS;
}

HOT_INLINE char *span_slot(const struct span *span, size_t index)
{
    return span->start + index * span->slot_size;
}

HOT_INLINE struct block *span_block(const struct span *span, size_t index)
{
    return (struct block *)(span->blocks + index * span->block_stride);
}

/* Sizes above 4 bytes fall into four steps per doubling. */
static inline unsigned size_step(size_t size)
{
    const unsigned shift = 61 - (unsigned)__builtin_clzl(size - 1);
    return 4 * shift + (unsigned)((size - 1) >> shift) - 4;
}

/* The largest size in a step. */
static inline size_t size_of_step(unsigned step)
{
    return (size_t)(step % 4 + 5) << (step / 4);
}
