/*
 * Contexts: the distinct call stacks that have allocated.
 *
 * An allocation finds its context by the 64-bit hash of its stack, in a table that needs no lock to
 * read. Only a stack that is not there yet gets cleaned of the runtime's frames, translated to the
 * profile's addresses and hashed again, so several hashes can lead to one context.
 *
 * Each shard counts in a tally of its own, and so needs no further lock. Memory must not grow with
 * threads times contexts, so past a limit the shards that come later share one tally under a lock.
 * Every function here requires the lock of some shard.
 */
#pragma once

#include "heap/block.h"
#include "heap/histogram.h"
#include "heap/peak.h"
#include "heap/stack.h"
#include "heap/tally.h"

enum {
    CONTEXT_PAGE_SIZE = 4096, /* contexts */
};

struct context {
    uint32_t id;   /* from 1; a forked child goes on from its parent's */
    uint8_t owner; /* the shard that created it */
    uint8_t kind;  /* enum heap_memory_kind */
    bool is_of_loader;
    struct lock shared_lock;
    struct heap_tally_record *tally;                   /* the owner's */
    struct heap_tally_record *_Atomic *_Atomic others; /* by shard, or NULL */
    struct heap_tally_record *_Atomic shared;

    /* For the timeline. */
    uint64_t at_maximum, peak_bytes;
    struct heap_series_record *series;

    uint64_t hash;
    struct heap_context_record *record;
    struct heap_census_record *census;
#ifndef PROFMILL_PRELOAD
    struct histogram histograms[2]; /* of the freed blocks, and of the census */
#endif
};

struct context_entry {
    _Atomic uint64_t hash;
    struct context *_Atomic context;
};

struct context_table {
    size_t mask;
    struct context_entry entries[];
};

struct contexts {
    struct context_table *_Atomic table;
    _Atomic uint64_t seed;   /* for stack hashes; it changes when addresses may change meaning */
    uint32_t last_inherited; /* ids up to this one are the parent process's */
    _Alignas(CACHE_LINE) _Atomic uint32_t last_id;
    _Alignas(CACHE_LINE) struct context *pages[(1 << CONTEXT_ID_BITS) / CONTEXT_PAGE_SIZE];
};

extern struct contexts pmh_contexts;

/* These return false or NULL if memory ran out. */
bool pmh_contexts_start(void);
/* Rewrites `stack`. */
struct context *pmh_context_intern(struct stack *stack, unsigned shard);
/* The context in which this process counts its accesses to blocks of an inherited one. */
struct context *pmh_context_inherit(const struct context *inherited, unsigned shard);
void pmh_context_add_histogram(struct context *context, const void *block, size_t size);

/* Lists the segment at an address in the profile, even if no stack points into it. */
void pmh_contexts_note_code(uintptr_t address);
void pmh_contexts_after_unload(void);
/* Starts afresh in a new child process. */
void pmh_contexts_after_fork(void);
/* Whether a thread was interrupted while it changed them. */
bool pmh_contexts_are_locked(void);

/* Stores all tallies of a context, and returns their number. */
size_t pmh_context_tallies(const struct context *context,
                           const struct heap_tally_record *tallies[SHARD_COUNT + 1]);

struct held_tally {
    struct heap_tally_record *tally;
    struct lock *lock; /* NULL unless the tally is shared */
};

struct held_tally pmh_tally_acquire_slowly(struct context *context, unsigned shard);

HOT_INLINE struct held_tally tally_acquire(struct context *context, unsigned shard)
{
    if (likely(context->owner == shard))
        return (struct held_tally){context->tally, NULL};
    struct heap_tally_record *_Atomic *others = load_acquire(&context->others);
    struct heap_tally_record *tally = likely(others) ? load_relaxed(&others[shard]) : NULL;
    return likely(tally) ? (struct held_tally){tally, NULL}
                         : pmh_tally_acquire_slowly(context, shard);
}

HOT_INLINE void tally_release(struct held_tally held)
{
    if (unlikely(held.lock))
        lock_release(held.lock);
}

HOT_INLINE struct context *context_with_id(uint32_t id)
{
    return &pmh_contexts.pages[id / CONTEXT_PAGE_SIZE][id % CONTEXT_PAGE_SIZE];
}

HOT_INLINE bool context_is_inherited(uint32_t id)
{
    return id <= pmh_contexts.last_inherited;
}

/* The id under which the records of this process know a context. */
static inline uint32_t context_number(const struct context *context)
{
    return context->id - pmh_contexts.last_inherited;
}

static inline uint32_t context_count(void)
{
    return load_acquire(&pmh_contexts.last_id) - pmh_contexts.last_inherited;
}

static inline struct context *context_with_number(uint32_t number)
{
    return context_with_id(pmh_contexts.last_inherited + number);
}

HOT_INLINE struct context *context_find(uint64_t hash)
{
    struct context_table *table = load_acquire(&pmh_contexts.table);
    const size_t mask = table->mask;
    for (size_t i = hash >> 1;; i++) {
        struct context_entry *entry = &table->entries[i & mask];
        const uint64_t found = load_acquire(&entry->hash);
        if (likely(found == hash)) {
            struct context *context = load_acquire(&entry->context);
            return likely(load_relaxed(&entry->hash) == hash) ? context : NULL; /* just cleared */
        }
        if (found == 0)
            return NULL;
    }
}
