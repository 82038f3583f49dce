/*
 * Contexts: the distinct call stacks that have allocated.
 *
 * An allocation finds its context by the 64-bit hash of its stack, in a table that needs no lock to
 * read. Only a stack that is not there yet gets cleaned of the runtime's frames, translated to the
 * profile's addresses and hashed again, so several hashes can lead to one context.
 *
 * A context's tally belongs to the shard that created it. Other shards count in a small cache of
 * guest tallies, which spill into the context. So memory does not grow with threads times contexts.
 * Every function here requires the lock of some shard.
 */
#pragma once

#include "heap/stack.h"
#include "heap/tally.h"

struct context {
    /* Guests read this cache line, so the owner's hot path does not write it. */
    uint32_t id; /* from 1 */
    uint16_t depth;
    uint8_t owner;
    bool cut;
    uint64_t hash;
    struct context *next;
    struct tally *spilled;
    struct pending *pending; /* during a dump */
    struct histogram histogram;

    struct tally tally;
    uint64_t frames[];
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
    _Alignas(CACHE_LINE) struct context *first;
    bool lost_counts; /* for want of memory */
};

extern struct contexts pmh_contexts;

enum {
    GUEST_COUNT = 2048
};

struct guest {
    struct context *context;
    struct tally tally;
};

/* Returns false if memory ran out. */
bool pmh_contexts_start(void);
/* Rewrites `stack`. Returns NULL if memory ran out. */
struct context *pmh_context_intern(struct stack *stack, unsigned shard);
void pmh_context_add_histogram(struct context *context, const void *block, size_t size);
/* Moves the guest's counts to its context. */
void pmh_guest_spill(struct guest *guest);

/* Lists the segment at an address in the profile, even if no stack points into it. */
void pmh_contexts_note_code(uintptr_t address);
void pmh_contexts_after_unload(void);
/* Starts afresh in a new child process. */
void pmh_contexts_after_fork(void);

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

HOT_INLINE bool context_is_inherited(const struct context *context)
{
    return context->id <= pmh_contexts.last_inherited;
}
