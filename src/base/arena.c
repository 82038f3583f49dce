#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_BLOCK = 4096,
    LARGEST_BLOCK = 1 << 20
};

struct arena_block {
    struct arena_block *older;
    char memory[];
};

void *arena_alloc_in_new_block(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4)
        return NULL;
    size = align_up(size, 8);
    const size_t usual = MIN(MAX(arena->size, SMALLEST_BLOCK), LARGEST_BLOCK);
    const size_t capacity = size > usual / 4 ? size : usual;
    struct arena_block *const block = malloc(sizeof(*block) + capacity);
    if (!block)
        return NULL;
    block->older = arena->blocks;
    arena->blocks = block;
    arena->size += capacity;
    if (capacity - size > arena->room) {
        arena->next = block->memory + size;
        arena->room = capacity - size;
    }
    return block->memory;
}

void *arena_zalloc(struct arena *arena, size_t size)
{
    void *const memory = arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *const memory = arena_alloc(arena, size);
    return memory && size ? memcpy(memory, data, size) : memory;
}

struct span arena_copy_span(struct arena *arena, struct span span)
{
    char *const copy = arena_alloc(arena, span.size + 1);
    if (!copy)
        return (struct span){0};
    if (span.size)
        memcpy(copy, span.data, span.size);
    copy[span.size] = '\0';
    return (struct span){copy, span.size};
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return NULL;
    char *const copy = arena_copy(arena, text, (size_t)size + 1);
    free(text);
    return copy;
}

void arena_absorb(struct arena *arena, struct arena *other)
{
    struct arena_block **oldest = &other->blocks;
    while (*oldest)
        oldest = &(*oldest)->older;
    *oldest = arena->blocks;
    arena->blocks = other->blocks;
    arena->size += other->size;
    *other = (struct arena){0};
}

void arena_destroy(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
