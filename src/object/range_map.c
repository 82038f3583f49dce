#include "object/range_map.h"

#include "base/number.h"

struct error *range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end)
        TRY_ALLOC(vector_push(&map->ranges, (struct mapped_range){start, end, value, 0}));
    return NULL;
}

static int outer_first(const void *left, const void *right)
{
    const struct mapped_range *const a = left, *const b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->value, b->value);
}

/* Goes outwards from the last of the first `count` ranges, to one that ends after `address`. */
static uint32_t open_at(const struct range_map *map, uint32_t count, uint64_t address)
{
    while (count && map->ranges.items[count - 1].end <= address)
        count = map->ranges.items[count - 1].outer;
    return count;
}

void range_map_seal(struct range_map *map)
{
    vector_sort(&map->ranges, outer_first);
    for (uint32_t i = 0; i < map->ranges.count; i++)
        map->ranges.items[i].outer = open_at(map, i, map->ranges.items[i].start);
}

bool range_map_find(const struct range_map *map, uint64_t address, uint32_t *value)
{
    uint32_t low = 0;
    for (uint32_t high = (uint32_t)map->ranges.count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (map->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const uint32_t found = open_at(map, low, address);
    if (found)
        *value = map->ranges.items[found - 1].value;
    return found;
}

void range_map_destroy(struct range_map *map)
{
    vector_destroy(&map->ranges);
}
