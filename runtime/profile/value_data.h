/*
 * Value profiles in a file. The value data ends a raw profile, with one entry for each record that
 * has sites, in the records' order:
 *
 *     u32 size, u32 kinds; for each kind: u32 kind, u32 sites, u8 length[sites], padding to 8,
 *     then {u64 value, u64 count} for each value of each site
 *
 * Readers step from entry to entry by the size, and so skip any slack at an entry's end.
 */
#pragma once

#include "profile/module.h"
#include "profile/sink.h"

/* One value of one site. */
struct value_count {
    uint32_t record; /* its index */
    uint16_t kind;
    uint16_t site;
    uint64_t value;
    uint64_t count;
};

/* Sorted by record, kind and site. */
struct value_list {
    struct value_count *items;
    size_t count;
    size_t capacity;
};

struct value_pair {
    uint64_t value;
    uint64_t count;
};

/* A view of an entry, or, with null pointers, the shape of one that has no values. */
struct value_entry {
    struct value_sites {
        size_t count;
        const uint8_t *lengths;
        const uint8_t *pairs; /* struct value_pair, at any alignment */
    } kinds[VALUE_KIND_COUNT];
    size_t used_size; /* without slack */
};

enum {
    VALUE_HEAD_SIZE = 8 /* of an entry, and of each kind in it */
};

static inline size_t value_kind_head_size(size_t sites)
{
    return VALUE_HEAD_SIZE + sites + padding_to_8(sites);
}

/* The size of the entry at `bytes`, or 0 unless that is valid and within `room`. */
static inline size_t value_entry_size(const uint8_t *bytes, size_t room)
{
    const size_t size = room >= 8 ? load_u32(bytes) : 0;
    return size % 8 == 0 && size <= room ? size : 0;
}

struct value_entry pmrt_empty_value_entry(const struct record *record);
bool pmrt_parse_value_entry(struct value_entry *entry, const uint8_t *bytes, size_t room);

void pmrt_put_empty_value_entry(struct sink *sink, const struct value_entry *entry);

/* Splits off the leading items that belong to `record`. */
static inline struct value_list take_values_of(struct value_list *list, size_t record)
{
    struct value_list taken = {.items = list->items};
    for (; list->count > 0 && list->items->record == record; list->count--, list->items++)
        taken.count++;
    return taken;
}
