/*
 * A growable array of any type. A zeroed vector is empty. Whatever can grow it returns false when
 * memory runs out, and leaves it as it was:
 *
 *     AUTO_VECTOR(struct span) names = {0};
 *     TRY_ALLOC(vector_push(&names, name));
 *
 * Name a vector type with `struct span_vector VECTOR_OF(struct span);`. The macros evaluate their
 * vector argument more than once.
 */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarators */
#define VECTOR_OF(type)  \
    {                    \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }
#define VECTOR(type) struct VECTOR_OF(type)

/* `items` comes first, so AUTO_FREE also serves for a named vector type. */
#define AUTO_VECTOR(type) AUTO_FREE VECTOR(type)

/* `item` points at each element in turn. The vector must not grow meanwhile. */
#define vector_for_each(item, vector)                                                           \
    for (__auto_type item = (vector)->items; item && item != (vector)->items + (vector)->count; \
         item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns the moved items and raises `*capacity`, or returns `items` and leaves it. */
void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `wanted` items in all. */
#define vector_reserve(vector, wanted)                                  \
    ({                                                                  \
        const size_t wanted_ = (wanted);                                \
        if (wanted_ > (vector)->capacity)                               \
            (vector)->items = (__typeof__((vector)->items))vector_grow( \
                (void *)(vector)->items, &(vector)->capacity, wanted_,  \
                sizeof(__typeof__(*(vector)->items)));                  \
        wanted_ <= (vector)->capacity;                                  \
    })

#define vector_push(vector, ...)                                          \
    ({                                                                    \
        const bool pushed_ = vector_reserve(vector, (vector)->count + 1); \
        if (pushed_) {                                                    \
            (vector)->items[(vector)->count] = (__VA_ARGS__);             \
            (vector)->count++;                                            \
        }                                                                 \
        pushed_;                                                          \
    })

#define vector_sort(vector, compare)                                            \
    ((vector)->count > 1 ? qsort((void *)(vector)->items, (vector)->count,      \
                                 sizeof(__typeof__(*(vector)->items)), compare) \
                         : (void)0)

#define vector_destroy(vector) \
    (free((void *)(vector)->items), (void)memset((vector), 0, sizeof(*(vector))))
