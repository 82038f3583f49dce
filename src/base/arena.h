/* Bump allocation for many small objects that die together. A zeroed arena is ready for use. */
#pragma once

#include "base/error.h"
#include "base/number.h"
#include "base/span.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
    size_t size; /* of all blocks together */
};

void *arena_alloc_in_new_block(struct arena *arena, size_t size);

/* Uninitialised and aligned to 8 bytes. NULL only when memory runs out, whatever the size. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
    if (size >= arena->room)
        return arena_alloc_in_new_block(arena, size);
    void *const memory = arena->next;
    arena->next += align_up(size, 8);
    arena->room -= align_up(size, 8);
    return memory;
}

void *arena_zalloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);

/* The copy also ends in a NUL. Its `data` is NULL when memory runs out. */
struct span arena_copy_span(struct arena *arena, struct span span);

/* NULL when memory runs out. */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* An array of `count` zeroed objects. */
#define arena_new(arena, type, count) \
    ((type *)arena_zalloc(arena, saturating_multiply(sizeof(type), count)))

/* Makes `arena` the owner of everything in `other`, which becomes empty. */
void arena_absorb(struct arena *arena, struct arena *other);

void arena_destroy(struct arena *arena);
