#include "base/vector.h"

#include "base/number.h"

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t grown = MAX(wanted, MAX(*capacity * 2, 4));
    void *const moved = reallocarray(items, grown, item_size);
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}
