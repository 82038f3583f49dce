#include "profile/value_list.h"

#include "common/files.h"
#include "profile/values.h"

#include <sys/mman.h>

bool pmrt_reserve_values(struct value_list *list, size_t capacity)
{
    *list = (struct value_list){0};
    if (capacity == 0)
        return true;
    void *pages = pmrt_mmap(NULL, capacity * sizeof(*list->items), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages)
        *list = (struct value_list){.items = pages, .capacity = capacity};
    return pages;
}

bool pmrt_copy_values(struct value_list *copy, struct value_list list)
{
    if (!pmrt_reserve_values(copy, list.count))
        return false;
    for (; copy->count < list.count; copy->count++)
        copy->items[copy->count] = list.items[copy->count];
    return true;
}

void pmrt_release_values(struct value_list *list)
{
    if (list->capacity > 0)
        pmrt_release(list->items, list->capacity * sizeof(*list->items));
    *list = (struct value_list){0};
}

/* Counts on past the capacity. */
static void collect_record(struct value_list *list, const struct module *module, uint32_t index)
{
    const struct record *record = record_at(module, index);
    struct value_node *const *site = sites_of(record);
    if (!site || !pmrt_record_is_sound(module, record))
        return;
    for (uint16_t kind = 0; kind < (uint16_t)VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < site_count(record, kind); i++)
            for (const struct value_node *node = *site++; node; node = node->next)
                if (node->count > 0 && list->count++ < list->capacity)
                    list->items[list->count - 1] =
                        (struct value_count){index, kind, (uint16_t)i, node->value, node->count};
}

/* A record mostly lies across two cache lines. gcc would drop a call that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_marked(const struct module *module,
                                                                  size_t word, uint64_t bits)
{
    for (; bits; bits &= bits - 1) {
        const struct record *record = record_at(module, word * 64 + (size_t)__builtin_ctzll(bits));
        __builtin_prefetch(record->counters);
        __builtin_prefetch(record->memop_sites);
    }
}

static void collect_marked(struct value_list *list, const struct module *module,
                           const uint64_t *marks, size_t words)
{
    for (size_t word = 0; word < words; word++) {
        if (word + 4 < words)
            prefetch_marked(module, word + 4, marks[word + 4]);
        for (uint64_t bits = marks[word]; bits; bits &= bits - 1)
            collect_record(list, module, (uint32_t)word * 64 + (uint32_t)__builtin_ctzll(bits));
    }
}

bool pmrt_collect_values(struct value_list *list, const struct module *module)
{
    const size_t words = record_count(module) / 64 + 1;
    *list = (struct value_list){0};
    /* Other threads go on counting, so a second round may be needed. */
    for (size_t most = pmrt_value_node_count(); most > 0;) {
        if (!pmrt_reserve_values(list, most + words / 3 + 1))
            return false;
        struct value_list found = {.items = list->items, .capacity = most};
        uint64_t *marks = (uint64_t *)(list->items + most);
        pmrt_mark_records_with_values(module, marks);
        collect_marked(&found, module, marks, words);
        list->count = found.count;
        if (found.count <= most)
            break;
        most = found.count * 2;
        pmrt_release_values(list);
    }
    return true;
}

static uint64_t place_of(const struct value_count *item)
{
    return (uint64_t)item->record << 32 | (uint64_t)item->kind << 16 | item->site;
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
