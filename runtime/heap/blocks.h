/* Allocating and freeing the program's blocks, and recording their lives. */
#pragma once

#include "heap/contexts.h"
#include "heap/shadow.h"
#include "heap/spans.h"

/* These return NULL if the size is over the limit or memory ran out. None changes errno else. */
void *pmh_allocate(size_t size, const struct caller *caller);
void *pmh_allocate_zeroed(size_t size, const struct caller *caller);
void *pmh_allocate_aligned(size_t size, size_t alignment, const struct caller *caller);
/* Counts as a free and an allocation, even in place. `old` is not NULL, and survives a failure. */
void *pmh_reallocate(void *old, size_t size, const struct caller *caller);

/* Also accepts NULL, and blocks from libc's allocator. */
void pmh_free(void *address);

struct live_block {
    const char *address; /* NULL if there is none */
    size_t size;
};

/* The live block that starts at `address`. */
struct live_block pmh_block_at(const void *address);
/* The live block that holds `address`. This can be slow. */
struct live_block pmh_block_around(const void *address);

enum {
    ORIGIN_CPU_BITS = 16
};

HOT_INLINE struct context *block_context(const struct block *block)
{
    return (struct context *)(block->origin >> ORIGIN_CPU_BITS);
}

HOT_INLINE struct life block_life(const struct block *block, const void *address, size_t size,
                                  struct moment death)
{
    const struct moment birth = {block->birth_time, (uint16_t)block->origin};
    return (struct life){size, shadow_sum(address, size), birth, death};
}
