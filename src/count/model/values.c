#include "count/model/values.h"

#include <stdlib.h>

/* Up to this many values, a sum is one sorted run, and adding to it is a walk over all of it. */
enum {
    LONGEST_WALK = 1024
};

static int compare_by_value(const void *left, const void *right)
{
    const struct value_count *const a = left, *const b = right;
    return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(b->count, a->count);
}

static int compare_by_count(const void *left, const void *right)
{
    const struct value_count *const a = left, *const b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->value, b->value);
}

/* Nearly all sites have a handful of values, for which qsort() is mostly overhead. */
static inline void sort(const struct value_site *site, int (*compare)(const void *, const void *))
{
    struct value_count *const items = site->items;
    if (site->count > 24) {
        qsort(items, site->count, sizeof(*items), compare);
        return;
    }
    for (uint32_t next = 1; next < site->count; next++) {
        const struct value_count item = items[next];
        uint32_t i = next;
        for (; i > 0 && compare(&items[i - 1], &item) > 0; i--)
            items[i] = items[i - 1];
        items[i] = item;
    }
}

void value_site_sort_by_value(const struct value_site *site)
{
    sort(site, compare_by_value);
}

void value_site_sort_by_count(const struct value_site *site)
{
    sort(site, compare_by_count);
}

/* Adds the values that `sum` has already, and returns how many others there are. */
static uint32_t add_known(const struct value_site *sum, const struct value_site *addend,
                          uint64_t weight, bool *saturated)
{
    uint32_t unknown = 0;
    for (uint32_t i = 0, j = 0; j < addend->count; j++) {
        const struct value_count item = addend->items[j];
        while (i < sum->count && sum->items[i].value < item.value)
            i++;
        if (i == sum->count || sum->items[i].value != item.value) {
            unknown++;
            continue;
        }
        sum->items[i].count =
            count_add(sum->items[i].count, item.count, weight, UINT64_MAX, saturated);
        i++;
    }
    return unknown;
}

static struct error *make_room(struct value_site *site, uint64_t wanted, struct arena *arena)
{
    if (wanted <= site->capacity)
        return NULL;
    const uint64_t capacity = MAX(wanted, 2 * (uint64_t)site->capacity);
    TRY_ALLOC(capacity <= UINT32_MAX);
    struct value_count *const items = arena_alloc(arena, capacity * sizeof(*items));
    TRY_ALLOC(items);
    if (site->count)
        memcpy(items, site->items, site->count * sizeof(*items));
    site->items = items;
    site->capacity = (uint32_t)capacity;
    return NULL;
}

/* Moves the old values up by `unknown` places, then merges them back down with the new ones. */
static void insert_unknown(struct value_site *sum, const struct value_site *addend,
                           uint32_t unknown, uint64_t weight, bool *saturated)
{
    struct value_count *out = sum->items;
    const struct value_count *old = memmove(out + unknown, out, sum->count * sizeof(*out));
    const struct value_count *const end = old + sum->count;
    for (uint32_t j = 0; j < addend->count; j++) {
        const struct value_count item = addend->items[j];
        while (old < end && old->value < item.value)
            *out++ = *old++;
        if (old < end && old->value == item.value)
            *out++ = *old++;
        else
            *out++ = (struct value_count){item.value,
                                          count_add(0, item.count, weight, UINT64_MAX, saturated)};
    }
    sum->count += unknown;
}

static uint32_t count_below(const struct value_count *sorted, uint32_t length, uint64_t value,
                            bool or_equal)
{
    uint32_t low = 0;
    for (uint32_t high = length; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (sorted[middle].value < value || (or_equal && sorted[middle].value == value))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/*
 * A longer sum is a sorted run for each bit of its count, the longest first. So it takes a new
 * value as a binary counter takes a carry, and neither finding nor adding one walks the whole.
 */
static struct value_count *find_in_runs(const struct value_site *sum, uint64_t value, uint32_t rank)
{
    struct value_count *run = sum->items;
    for (uint32_t left = sum->count, length; left; left -= length, run += length) {
        length = 1U << (31 - __builtin_clz(left));
        const uint32_t first = count_below(run, length, value, false);
        const uint32_t equals = count_below(run, length, value, true) - first;
        if (rank < equals)
            return run + first + rank;
        rank -= equals;
    }
    return NULL;
}

static struct error *add_to_runs(struct value_site *sum, const struct value_site *addend,
                                 uint64_t weight, struct arena *arena, bool *saturated)
{
    for (uint32_t j = 0, rank = 0; j < addend->count; j++) {
        const struct value_count item = addend->items[j];
        rank = j && addend->items[j - 1].value == item.value ? rank + 1 : 0;
        struct value_count *const known = find_in_runs(sum, item.value, rank);
        const uint64_t count =
            count_add(known ? known->count : 0, item.count, weight, UINT64_MAX, saturated);
        if (known) {
            known->count = count;
            continue;
        }
        TRY(make_room(sum, (uint64_t)sum->count + 1, arena));
        sum->items[sum->count++] = (struct value_count){item.value, count};
        const uint32_t last = sum->count & -sum->count;
        value_site_sort_by_value(&(struct value_site){sum->items + sum->count - last, last, last});
    }
    return NULL;
}

struct error *value_site_add(struct value_site *sum, const struct value_site *addend,
                             uint64_t weight, struct arena *arena, bool *saturated)
{
    if (sum->count > LONGEST_WALK)
        return add_to_runs(sum, addend, weight, arena, saturated);
    const uint32_t unknown = add_known(sum, addend, weight, saturated);
    if (unknown) {
        TRY(make_room(sum, (uint64_t)sum->count + unknown, arena));
        insert_unknown(sum, addend, unknown, weight, saturated);
    }
    return NULL;
}

void value_site_combine_equals(struct value_site *site, enum value_kind kind)
{
    value_site_sort_by_value(site);
    struct value_count *const items = site->items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < site->count; i++) {
        const bool is_known = items[i].value || kind == VALUE_MEMOP_SIZE;
        if (kept && is_known && items[i].value == items[kept - 1].value)
            items[kept - 1].count = saturating_add(items[kept - 1].count, items[i].count);
        else
            items[kept++] = items[i];
    }
    site->count = kept;
}

uint64_t value_site_total(const struct value_site *site)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < site->count; i++)
        total = saturating_add(total, site->items[i].count);
    return total;
}
