#include "count/codec/address_map.h"

struct address_range {
    uint64_t start;
    uint64_t size;
    uint64_t name_md5;
};

/* Function records and vtable records, seen alike. Only vtables have a size. */
struct table {
    struct span records;
    size_t stride;
    struct raw_field address, size, name_md5;
};

static struct table table_of(const struct raw_view *view, enum value_kind kind)
{
    const struct raw_layout *const layout = &view->layout;
    if (kind == VALUE_VTABLE)
        return (struct table){view->vtables, layout->vtable_size, layout->vtable.address,
                              layout->vtable.size, layout->vtable.name_md5};
    return (struct table){view->records, layout->record_size, layout->record.function,
                          (struct raw_field){0}, layout->record.name_md5};
}

/* Where the linker folded functions into one, lookups take the last: the lowest MD5, as LLVM. */
static int compare_ranges(const void *left, const void *right)
{
    const struct address_range *const a = left, *const b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->name_md5, a->name_md5);
}

struct error *address_map_build(struct address_map *map, const struct raw_view *view,
                                enum value_kind kind)
{
    const struct table table = table_of(view, kind);
    map->count = 0;
    for (size_t at = 0; at < table.records.size; at += table.stride) {
        const char *const record = table.records.data + at;
        const struct address_range range = {
            .start = raw_load(&view->layout, record, table.address),
            .size = table.size.width ? raw_load(&view->layout, record, table.size) : 1,
            .name_md5 = raw_load(&view->layout, record, table.name_md5),
        };
        if (range.start)
            TRY_ALLOC(vector_push(map, range));
    }
    vector_sort(map, compare_ranges);
    return NULL;
}

void address_slide_extend(struct address_slide *slide, struct span before, struct span after,
                          size_t stride, struct raw_field address)
{
    /* Other fields follow the address, so 8 bytes are always there to load. */
    const uint64_t mask = address.width == 8 ? UINT64_MAX : UINT32_MAX;
    for (size_t at = address.offset; !slide->has_distance && at < before.size; at += stride) {
        const uint64_t from = load_u64(before.data + at) & mask;
        slide->has_distance = from != 0;
        slide->distance = (load_u64(after.data + at) & mask) - from;
    }
    const uint64_t distance = slide->distance;
    uint64_t deviation = 0;
    for (size_t at = address.offset; at < before.size; at += stride) {
        const uint64_t from = load_u64(before.data + at) & mask;
        deviation |=
            (load_u64(after.data + at) & mask) ^ (from + (distance & -(uint64_t)(from != 0)));
    }
    slide->deviation |= deviation;
}

bool address_slide_find(const struct raw_view *view, const struct raw_view *moved,
                        enum value_kind kind, uint64_t *distance)
{
    struct address_slide slide = {moved->slide, kind == VALUE_CALL_TARGET && moved->has_slide, 0};
    const struct table before = table_of(view, kind), after = table_of(moved, kind);
    if (!slide.has_distance && !view->layout.big_endian)
        address_slide_extend(&slide, before.records, after.records, before.stride, before.address);
    if (address_slide_holds(&slide))
        *distance = slide.distance;
    return address_slide_holds(&slide);
}

uint64_t address_map_find(const struct address_map *map, uint64_t address)
{
    if (map->count == 0)
        return 0;
    const struct address_range *range = map->items;
    for (size_t left = map->count; left > 1; left -= left / 2)
        if (range[left / 2].start <= address)
            range += left / 2;
    return address >= range->start && address - range->start < range->size ? range->name_md5 : 0;
}
