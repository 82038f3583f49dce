#include "profile/value_data.h"

enum {
    HEAD_SIZE = 8 /* of an entry, and of each kind in it */
};

/* Static, since a signal stack may have no room for it. */
static struct value_pair merged[VALUES_PER_SITE_LIMIT];

static size_t kind_head_size(size_t sites)
{
    return HEAD_SIZE + sites + padding_to_8(sites);
}

struct value_entry pmrt_empty_value_entry(const struct record *record)
{
    struct value_entry entry = {.used_size = HEAD_SIZE};
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        const size_t sites = site_count(record, kind);
        entry.kinds[kind].count = sites;
        entry.used_size += sites ? kind_head_size(sites) : 0;
    }
    return entry;
}

bool pmrt_parse_value_entry(struct value_entry *entry, const uint8_t *bytes, size_t room)
{
    const size_t size = value_entry_size(bytes, room);
    *entry = (struct value_entry){.used_size = HEAD_SIZE};
    for (uint32_t left = size ? load_u32(bytes + 4) : 0; left > 0; left--) {
        const uint8_t *head = bytes + entry->used_size;
        if (entry->used_size + HEAD_SIZE > size)
            return false;
        const uint32_t kind = load_u32(head), sites = load_u32(head + 4);
        entry->used_size += kind_head_size(sites);
        if (kind >= VALUE_KIND_COUNT || entry->kinds[kind].count || !sites ||
            entry->used_size > size)
            return false;
        entry->kinds[kind] =
            (struct value_sites){sites, head + HEAD_SIZE, bytes + entry->used_size};
        for (size_t site = 0; site < sites; site++)
            entry->used_size += head[HEAD_SIZE + site] * sizeof(struct value_pair);
    }
    return entry->used_size <= size;
}

static struct value_list take(struct value_list *list, size_t count)
{
    const struct value_list taken = {.items = list->items, .count = count};
    if (count > 0) {
        list->items += count;
        list->count -= count;
    }
    return taken;
}

struct value_list pmrt_take_entry(struct value_list *list, size_t entry)
{
    size_t count = 0;
    while (count < list->count && list->items[count].entry == entry)
        count++;
    return take(list, count);
}

/* Returns the new length of `merged`. */
static size_t count_in(size_t length, const struct value_count *item)
{
    size_t rarest = 0;
    for (size_t i = 0; i < length; i++) {
        if (merged[i].value == item->value) {
            merged[i].count += item->count;
            return length;
        }
        if (merged[i].count < merged[rarest].count)
            rarest = i;
    }
    if (length < VALUES_PER_SITE_LIMIT)
        rarest = length++;
    else if (merged[rarest].count >= item->count)
        return length;
    merged[rarest] = (struct value_pair){item->value, item->count};
    return length;
}

/* A walk over the sites of one kind, which merges each with its added values. */
struct site_walk {
    struct value_sites old;
    struct value_list *added;
    enum value_kind kind;
    size_t site;
    const void *pairs; /* the result for the site last passed */
    size_t length;
};

static bool next_is_for_site(const struct site_walk *walk)
{
    return walk->added->count > 0 && walk->added->items->kind == walk->kind &&
           walk->added->items->site == walk->site;
}

static bool pass_site(struct site_walk *walk)
{
    if (walk->site == walk->old.count)
        return false;
    walk->length = walk->old.lengths ? walk->old.lengths[walk->site] : 0;
    walk->pairs = walk->old.pairs;
    if (walk->length > 0)
        walk->old.pairs += walk->length * sizeof(struct value_pair);
    if (next_is_for_site(walk)) {
        if (walk->length > 0)
            __builtin_memcpy(merged, walk->pairs, walk->length * sizeof(struct value_pair));
        while (next_is_for_site(walk))
            walk->length = count_in(walk->length, take(walk->added, 1).items);
        walk->pairs = merged;
    }
    walk->site++;
    return true;
}

static void put_head(struct sink *sink, size_t first, size_t second)
{
    const uint32_t head[] = {(uint32_t)first, (uint32_t)second};
    pmrt_put(sink, head, sizeof(head));
}

static void put_entry_head(struct sink *sink, const struct value_entry *entry,
                           struct value_list added)
{
    size_t size = HEAD_SIZE, kinds = 0;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        struct site_walk walk = {.old = entry->kinds[kind], .added = &added, .kind = kind};
        if (walk.old.count == 0)
            continue;
        kinds++;
        size += kind_head_size(walk.old.count);
        while (pass_site(&walk))
            size += walk.length * sizeof(struct value_pair);
    }
    put_head(sink, size, kinds);
}

static void put_kind(struct sink *sink, struct site_walk walk)
{
    struct value_list added_again = *walk.added;
    struct site_walk second_walk = walk;
    second_walk.added = &added_again;

    put_head(sink, walk.kind, walk.old.count);
    while (pass_site(&walk))
        pmrt_put(sink, &(uint8_t){(uint8_t)walk.length}, 1);
    pmrt_put_repeated(sink, 0, padding_to_8(walk.old.count));
    while (pass_site(&second_walk))
        pmrt_put(sink, second_walk.pairs, second_walk.length * sizeof(struct value_pair));
}

void pmrt_put_value_entry(struct sink *sink, const struct value_entry *entry,
                          struct value_list added)
{
    put_entry_head(sink, entry, added);
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (entry->kinds[kind].count > 0)
            put_kind(sink,
                     (struct site_walk){.old = entry->kinds[kind], .added = &added, .kind = kind});
}
