/* Builds a value entry from an earlier one and a list of values to count in. */
#include "profile/value_list.h"

#include <errno.h>

/* Returns the new length of `pairs`, which has room for one more. */
static size_t count_in(struct value_pair *pairs, size_t length, struct value_pair added)
{
    for (size_t i = 0; i < length; i++) {
        if (pairs[i].value == added.value) {
            pairs[i].count += added.count;
            return length;
        }
    }
    if (length < VALUES_PER_SITE_LIMIT) {
        pairs[length] = added;
        return length + 1;
    }
    struct value_pair *rarest = pairs;
    for (size_t i = 1; i < length; i++)
        if (pairs[i].count < rarest->count)
            rarest = &pairs[i];
    if (rarest->count < added.count)
        *rarest = added;
    return length;
}

static struct value_pair pair_of(const struct value_count *item,
                                 const struct translation *translation)
{
    return (struct value_pair){translation ? pmrt_translate(translation, item) : item->value,
                               item->count};
}

/* Returns the end of what it wrote at `out`. */
static uint8_t *encode_kind(uint8_t *out, enum value_kind kind, struct value_sites old,
                            struct value_list *added, const struct translation *translation)
{
    uint8_t *const lengths = out + VALUE_HEAD_SIZE;
    struct value_pair *pairs = (struct value_pair *)(out + value_kind_head_size(old.count));
    store_u64((uint8_t *)pairs - 8, 0); /* the padding */
    store_u32(out, kind);
    store_u32(out + 4, (uint32_t)old.count);
    for (size_t site = 0; site < old.count; site++) {
        size_t length = old.lengths ? old.lengths[site] : 0;
        /* Most sites have so few values that memcpy would take longer to start. */
        for (size_t i = 0; i < length; i++, old.pairs += sizeof(*pairs))
            pairs[i] = (struct value_pair){load_u64(old.pairs), load_u64(old.pairs + 8)};
        for (; added->count > 0 && added->items->kind == kind && added->items->site == site;
             added->count--)
            length = count_in(pairs, length, pair_of(added->items++, translation));
        lengths[site] = (uint8_t)length;
        pairs += length;
    }
    return (uint8_t *)pairs;
}

static size_t encode(uint8_t *start, const struct value_entry *entry, struct value_list added,
                     const struct translation *translation)
{
    uint8_t *end = start + VALUE_HEAD_SIZE;
    uint32_t kinds = 0;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        if (entry->kinds[kind].count > 0) {
            end = encode_kind(end, kind, entry->kinds[kind], &added, translation);
            kinds++;
        }
    }
    store_u32(start, (uint32_t)(end - start));
    store_u32(start + 4, kinds);
    return (size_t)(end - start);
}

void pmrt_put_value_entry(struct sink *sink, const struct value_entry *entry,
                          struct value_list added, const struct translation *translation)
{
    const size_t most = entry->used_size + added.count * sizeof(struct value_pair);
    if (most <= sink->capacity) {
        const size_t size = encode(pmrt_put_later(sink, most), entry, added, translation);
        sink->used -= most - size;
        return;
    }
    struct value_list room;
    if (pmrt_reserve_values(&room, most / sizeof(*room.items) + 1))
        pmrt_put(sink, room.items, encode((uint8_t *)room.items, entry, added, translation));
    else
        sink->error = -ENOMEM;
    pmrt_release_values(&room);
}
