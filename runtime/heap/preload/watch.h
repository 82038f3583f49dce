/*
 * Recording the calls that the preloaded build passes on to the program's allocator.
 *
 * A block is entered after the allocator has given it out and removed before it goes back, so two
 * threads never have the same address in the table. The allocator runs without any lock of ours,
 * but marked as inside the runtime, so that the calls that it makes to itself are not counted
 * again.
 */
#pragma once

#include "heap/blocks.h"

/* Returns false if the call is not to be recorded. Otherwise one of the next two must follow. */
HOT_INLINE bool watch_begin(void)
{
    return likely(!set_inside(true));
}

/* `block` may be NULL. It is returned. */
void *pmh_watch_allocated(void *block, size_t size, const struct caller *caller);

HOT_INLINE void watch_end(void)
{
    set_inside(false);
}

/* Call this before the block is freed. It is like watch_begin, and accepts any address. */
bool pmh_watch_freeing(const void *block);

/* A block that is on its way through realloc, which counts as a free and an allocation. */
struct move {
    const void *from;
    struct block block;
};

/* It is like watch_begin. */
bool pmh_watch_move_begin(struct move *move, const void *block);
/* `block` is NULL if the call failed, or else if it freed the block as `is_freed` says. */
void *pmh_watch_move_end(const struct move *move, void *block, size_t size, bool is_freed,
                         const struct caller *caller);

/* Together these tell whether the calls between them have recorded `block`. */
HOT_INLINE void watch_forget_last(void)
{
    pmh_thread.last_block = 0;
}

HOT_INLINE bool watch_has_just_seen(const void *block)
{
    return pmh_thread.last_block == ~(uintptr_t)block;
}

struct link_map;

/* These lead the calls of the allocator's functions to our wrappers: see symbols.h. */
void pmh_watch_malloc_family(void);
void pmh_watch_allocator_api(const struct link_map *module, bool is_libc);
