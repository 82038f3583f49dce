#include "profile/value_data.h"

struct value_entry pmrt_empty_value_entry(const struct record *record)
{
    struct value_entry entry = {.used_size = VALUE_HEAD_SIZE};
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        const size_t sites = site_count(record, kind);
        entry.kinds[kind].count = sites;
        entry.used_size += sites ? value_kind_head_size(sites) : 0;
    }
    return entry;
}

bool pmrt_parse_value_entry(struct value_entry *entry, const uint8_t *bytes, size_t room)
{
    const size_t size = value_entry_size(bytes, room);
    *entry = (struct value_entry){.used_size = VALUE_HEAD_SIZE};
    for (uint32_t left = size ? load_u32(bytes + 4) : 0; left > 0; left--) {
        const uint8_t *head = bytes + entry->used_size;
        if (entry->used_size + VALUE_HEAD_SIZE > size)
            return false;
        const uint32_t kind = load_u32(head), sites = load_u32(head + 4);
        entry->used_size += value_kind_head_size(sites);
        if (kind >= VALUE_KIND_COUNT || entry->kinds[kind].count || !sites ||
            entry->used_size > size)
            return false;
        entry->kinds[kind] =
            (struct value_sites){sites, head + VALUE_HEAD_SIZE, bytes + entry->used_size};
        for (size_t site = 0; site < sites; site++)
            entry->used_size += head[VALUE_HEAD_SIZE + site] * sizeof(struct value_pair);
    }
    return entry->used_size <= size;
}

static void put_head(struct sink *sink, size_t first, size_t second)
{
    const uint32_t head[] = {(uint32_t)first, (uint32_t)second};
    pmrt_put(sink, head, sizeof(head));
}

void pmrt_put_empty_value_entry(struct sink *sink, const struct value_entry *entry)
{
    size_t kinds = 0;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        kinds += entry->kinds[kind].count > 0;
    put_head(sink, entry->used_size, kinds);
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        const size_t sites = entry->kinds[kind].count;
        if (sites > 0) {
            put_head(sink, kind, sites);
            pmrt_put_repeated(sink, 0, sites + padding_to_8(sites));
        }
    }
}
