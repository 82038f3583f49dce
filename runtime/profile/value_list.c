#include "profile/value_list.h"

#include "profile/values.h"

#include <sys/mman.h>

enum {
    FILTER_BITS = 1 << 15
};

bool pmrt_reserve_values(struct value_list *list, size_t capacity)
{
    *list = (struct value_list){0};
    if (capacity == 0)
        return true;
    void *pages = mmap(NULL, capacity * sizeof(*list->items), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages != MAP_FAILED)
        *list = (struct value_list){.items = pages, .capacity = capacity};
    return pages != MAP_FAILED;
}

void pmrt_release_values(struct value_list *list)
{
    if (list->capacity > 0)
        munmap(list->items, list->capacity * sizeof(*list->items));
    *list = (struct value_list){0};
}

/* Counts on past the capacity. */
static void collect_record(struct value_list *list, const struct module *module,
                           const struct record *record, uint32_t entry)
{
    if (!sites_of(record) || !pmrt_record_is_sound(module, record))
        return;
    struct value_node *const *site = sites_of(record);
    for (uint16_t kind = 0; kind < (uint16_t)VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < site_count(record, kind); i++)
            for (const struct value_node *node = *site++; node; node = node->next)
                if (node->count > 0 && list->count++ < list->capacity)
                    list->items[list->count - 1] =
                        (struct value_count){entry, kind, (uint16_t)i, node->value, node->count};
}

bool pmrt_collect_values(struct value_list *list, const struct module *module)
{
    /* Other threads go on counting, and weak functions can share their sites. */
    for (size_t capacity = pmrt_value_node_count() * 2; pmrt_reserve_values(list, capacity);) {
        uint32_t entry = 0;
        for (size_t i = 0; i < record_count(module) && capacity > 0; i++)
            if (total_site_count(record_at(module, i)) > 0)
                collect_record(list, module, record_at(module, i), entry++);
        if (list->count <= capacity)
            return true;
        capacity = list->count * 2;
        pmrt_release_values(list);
    }
    return false;
}

static uint64_t place_of(const struct value_count *item)
{
    return (uint64_t)item->entry << 32 | (uint64_t)item->kind << 16 | item->site;
}

bool pmrt_subtract_values(struct value_list *difference, struct value_list now,
                          struct value_list before)
{
    if (!pmrt_reserve_values(difference, now.count))
        return false;
    size_t first = 0;
    for (size_t i = 0; i < now.count; i++) {
        struct value_count item = now.items[i];
        while (first < before.count && place_of(&before.items[first]) < place_of(&item))
            first++;
        for (size_t j = first; j < before.count && place_of(&before.items[j]) == place_of(&item);
             j++)
            if (before.items[j].value == item.value)
                item.count -=
                    item.count < before.items[j].count ? item.count : before.items[j].count;
        if (item.count > 0)
            difference->items[difference->count++] = item;
    }
    return true;
}

/*
 * The distinct addresses of one kind, sorted, in `value`, with their translations in `count`. There
 * are few beside the records, so one pass over the records looks each record up among them.
 */
static size_t first_at_or_above(struct value_list addresses, uint64_t address)
{
    size_t low = 0, high = addresses.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (addresses.items[middle].value < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void sift_down(struct value_count *heap, size_t at, size_t count)
{
    const uint64_t moving = heap[at].value;
    for (size_t child; (child = at * 2 + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].value > heap[child].value;
        if (heap[child].value <= moving)
            break;
        heap[at].value = heap[child].value;
    }
    heap[at].value = moving;
}

/* A heap sort: qsort may call malloc. */
static void sort_by_value(struct value_list list)
{
    for (size_t i = list.count / 2; i-- > 0;)
        sift_down(list.items, i, list.count);
    for (size_t end = list.count; end-- > 1;) {
        const uint64_t largest = list.items[0].value;
        list.items[0].value = list.items[end].value;
        list.items[end].value = largest;
        sift_down(list.items, 0, end);
    }
}

static size_t filter_bit(uint64_t address)
{
    return (address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % FILTER_BITS;
}

/* Most repeats are dropped. Those that stay do no harm. */
static void gather_addresses(struct value_list *addresses, struct value_list list, unsigned kind)
{
    uint64_t recent[64] = {0};
    addresses->count = 0;
    for (size_t i = 0; i < list.count; i++) {
        const uint64_t address = list.items[i].value;
        uint64_t *seen = &recent[filter_bit(address) % 64];
        if (list.items[i].kind == kind && *seen != address)
            addresses->items[addresses->count++] = (struct value_count){.value = *seen = address};
    }
    sort_by_value(*addresses);
}

static void translate_range(struct value_list addresses, uint64_t from, uint64_t size, uint64_t to)
{
    for (size_t i = first_at_or_above(addresses, from);
         i < addresses.count && addresses.items[i].value - from < size; i++)
        addresses.items[i].count = to ? to + (addresses.items[i].value - from) : 0;
}

static void translate_functions(struct value_list addresses, uint8_t *filter, size_t count,
                                const struct record *from, const struct record *to)
{
    for (size_t i = 0; i < addresses.count; i++) {
        const size_t bit = filter_bit(addresses.items[i].value);
        filter[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    for (size_t i = 0; i < count && addresses.count > 0; i++) {
        const uint64_t address = FIELD(from + i, function);
        const size_t bit = filter_bit(address);
        if (filter[bit / 8] >> bit % 8 & 1)
            translate_range(addresses, address, 1, FIELD(to + i, function));
    }
}

static void apply(struct value_list list, unsigned kind, struct value_list addresses)
{
    for (struct value_count *item = list.items; item < list.items + list.count; item++)
        if (item->kind == kind && item->value != 0)
            item->value = addresses.items[first_at_or_above(addresses, item->value)].count;
}

bool pmrt_translate_values(struct value_list *translated, struct value_list list,
                           const struct module *module, struct placement from, struct placement to)
{
    /* The copy, then room for the filter and the addresses. */
    const size_t filter_items = FILTER_BITS / 8 / sizeof(*list.items) + 1;
    if (!pmrt_reserve_values(translated, list.count ? list.count * 2 + filter_items : 0))
        return false;
    if (list.count == 0)
        return true;
    __builtin_memcpy(translated->items, list.items, list.count * sizeof(*list.items));
    translated->count = list.count;
    uint8_t *filter = (uint8_t *)(translated->items + list.count);
    struct value_list addresses = {.items = translated->items + list.count + filter_items};

    gather_addresses(&addresses, list, VALUE_CALL_TARGET);
    translate_functions(addresses, filter, record_count(module), from.records, to.records);
    apply(*translated, VALUE_CALL_TARGET, addresses);

    gather_addresses(&addresses, list, VALUE_VTABLE);
    for (size_t i = 0; addresses.count > 0 && i < vtable_count(module->vtables); i++)
        translate_range(addresses, FIELD(from.vtables + i, address), FIELD(from.vtables + i, size),
                        FIELD(to.vtables + i, address));
    apply(*translated, VALUE_VTABLE, addresses);
    return true;
}
