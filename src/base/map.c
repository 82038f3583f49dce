#include "base/map.h"

#include "base/pages.h"

#include <stdlib.h>

static void place(struct map *map, struct map_slot slot)
{
    const size_t mask = map->capacity - 1;
    size_t position = map_search(map, slot.key).position;
    while (map->slots[position & mask].index_plus_one)
        position++;
    map->slots[position & mask] = slot;
    map->count++;
}

/* At most five eighths of the slots are in use, which keeps linear probing short. */
static bool has_room(size_t capacity, size_t count)
{
    return count <= capacity / 8 * 5;
}

bool map_reserve(struct map *map, size_t count)
{
    if (has_room(map->capacity, count))
        return true;
    if (count > SIZE_MAX / 64)
        return false;
    struct map grown = {.capacity = 16};
    while (!has_room(grown.capacity, count))
        grown.capacity *= 2;
    grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
    if (!grown.slots)
        return false;
    populate_pages(grown.slots, grown.capacity * sizeof(*grown.slots));
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].index_plus_one)
            place(&grown, map->slots[i]);
    free(map->slots);
    *map = grown;
    return true;
}

bool map_add(struct map *map, uint64_t key, size_t index)
{
    if (!map_reserve(map, map->count + 1))
        return false;
    place(map, (struct map_slot){key, index + 1});
    return true;
}

void map_destroy(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
