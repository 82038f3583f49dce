#include "coverage/model/line_set.h"

#include "base/number.h"

static bool extend(struct line_range *range, struct line_range next)
{
    if (next.first > (uint64_t)range->last + 1)
        return false;
    range->last = MAX(range->last, next.last);
    return true;
}

bool line_set_append(struct line_set *set, uint32_t first, uint32_t last)
{
    const struct line_range range = {first, last};
    return (set->count && extend(&set->items[set->count - 1], range)) || vector_push(set, range);
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct line_range *)a)->first, ((const struct line_range *)b)->first);
}

void line_set_normalize(struct line_set *set)
{
    vector_sort(set, compare_ranges);
    size_t kept = 0;
    vector_for_each(range, set)
        if (kept == 0 || !extend(&set->items[kept - 1], *range))
            set->items[kept++] = *range;
    set->count = kept;
}

static int compare_line_to_range(const void *key, const void *item)
{
    const uint32_t line = *(const uint32_t *)key;
    const struct line_range *const range = item;
    return (line > range->last) - (line < range->first);
}

bool line_set_contains(const struct line_set *set, uint32_t line)
{
    return set->count &&
           bsearch(&line, set->items, set->count, sizeof(*set->items), compare_line_to_range);
}

uint64_t line_set_size(const struct line_set *set)
{
    uint64_t size = 0;
    vector_for_each(range, set)
        size += range->last - range->first + 1;
    return size;
}
