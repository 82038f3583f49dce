/*
 * The one hash table: from 64-bit keys to indexes into an array that the caller keeps. A zeroed map
 * is empty. A key may be the thing itself (an address, a name's MD5) or only a hash of it, so one
 * key can have several indexes, and the caller tells them apart:
 *
 *     struct map_search search = map_search(&map, hash_span(name));
 *     for (size_t i; map_next(&search, &i);)
 *         if (span_equal(names.items[i], name))
 *             return i;
 *     TRY_ALLOC(map_add(&map, hash_span(name), names.count));
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key;
    size_t index_plus_one; /* 0 in a free slot */
};

struct map {
    struct map_slot *slots;
    size_t capacity; /* a power of two, or 0 */
    size_t count;
};

struct map_search {
    const struct map *map;
    uint64_t key;
    size_t position;
};

/* Keys need not be well mixed: small numbers and aligned addresses spread as well as hashes. */
static inline struct map_search map_search(const struct map *map, uint64_t key)
{
    const unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15U;
    const uint64_t mixed = (uint64_t)(product >> 64) ^ (uint64_t)product;
    return (struct map_search){map, key, mixed ^ (mixed >> 32)};
}

static inline bool map_next(struct map_search *search, size_t *index)
{
    const struct map *const map = search->map;
    while (map->count) {
        const struct map_slot *const slot = &map->slots[search->position++ & (map->capacity - 1)];
        if (!slot->index_plus_one)
            break;
        if (slot->key == search->key) {
            *index = slot->index_plus_one - 1;
            return true;
        }
    }
    return false;
}

/*
 * For a loop that knows which key it will want a few rounds later. Call it from the loop itself:
 * gcc drops calls to a function that only prefetches.
 */
__attribute__((always_inline)) static inline void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->capacity)
        __builtin_prefetch(&map->slots[map_search(map, key).position & (map->capacity - 1)]);
}

/* For a map whose keys are unique. */
static inline bool map_find(const struct map *map, uint64_t key, size_t *index)
{
    struct map_search search = map_search(map, key);
    return map_next(&search, index);
}

/* These two return false when memory runs out. map_add() does not look for the key first. */
bool map_reserve(struct map *map, size_t count);
bool map_add(struct map *map, uint64_t key, size_t index);

void map_destroy(struct map *map);
