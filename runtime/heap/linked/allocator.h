/* Allocating and freeing the program's blocks, and recording their lives. */
#pragma once

#include "heap/blocks.h"

/* These return NULL if the size is over the limit or memory ran out. None changes errno else. */
void *pmh_allocate(size_t size, const struct caller *caller);
void *pmh_allocate_zeroed(size_t size, const struct caller *caller);
void *pmh_allocate_aligned(size_t size, size_t alignment, const struct caller *caller);
/* Counts as a free and an allocation, even in place. `old` is not NULL, and survives a failure. */
void *pmh_reallocate(void *old, size_t size, const struct caller *caller);

/* Also accepts NULL, and blocks from libc's allocator. */
void pmh_free(void *address);

/* The live block that starts at `address`. */
struct live_block pmh_block_at(const void *address);
/* The live block that holds `address`. This can be slow. */
struct live_block pmh_block_around(const void *address);

/* The size of the live block that starts at `address`, or 0. */
static inline size_t size_of_block_at(const void *address)
{
    const struct live_block live = pmh_block_at(address);
    return live.address ? (size_t)live.block->size : 0;
}
