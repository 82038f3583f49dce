#include "object/split_ranges.h"

#include "base/cursor.h"

#include <dwarf.h>

/* Linkers move the code that they discard to address 0. */
static struct error *add_live(struct range_map *map, uint64_t start, uint64_t end, uint32_t value)
{
    return start ? range_map_add(map, start, end, value) : NULL;
}

struct error *split_ranges_open(struct split_ranges *ranges, struct object_file *binary,
                                struct split_dwarf *split, Dwarf_Die *skeleton)
{
    *ranges = (struct split_ranges){.binary = binary};
    dwarf_cu_info(skeleton->cu, &ranges->version, NULL, NULL, NULL, NULL, NULL,
                  &ranges->offset_size);
    dwarf_lowpc(skeleton, &ranges->base);
    TRY(elf_file_read_named(binary, ".debug_addr", &ranges->addresses));
    ranges->addresses = split_dwarf_addresses(skeleton, ranges->addresses);
    if (ranges->version >= 5)
        return split_dwarf_range_lists(split, skeleton, &ranges->lists);
    uint64_t start = 0;
    dwarf_number_of(skeleton, DW_AT_GNU_ranges_base, &start);
    TRY(elf_file_read_named(binary, ".debug_ranges", &ranges->lists));
    ranges->lists = span_from(ranges->lists, MIN(start, ranges->lists.size));
    return NULL;
}

/* Damage reads as zeros, which end a list and are no address. */
static struct cursor cursor_at(const struct split_ranges *ranges, struct span table,
                               uint64_t offset)
{
    struct cursor in = {.input = table, .big_endian = ranges->binary->big_endian};
    cursor_seek(&in, offset);
    return in;
}

static uint64_t take_address(const struct split_ranges *ranges, struct cursor *in)
{
    return cursor_uint(in, ranges->binary->pointer_size);
}

static uint64_t address_at(const struct split_ranges *ranges, uint64_t index)
{
    struct cursor in = cursor_at(ranges, ranges->addresses,
                                 saturating_multiply(index, ranges->binary->pointer_size));
    return take_address(ranges, &in);
}

static struct error *add_pairs(const struct split_ranges *ranges, struct cursor in,
                               struct range_map *map, uint32_t value)
{
    const uint64_t new_base = UINT64_MAX >> (64 - 8 * ranges->binary->pointer_size);
    for (uint64_t base = ranges->base;;) {
        const uint64_t start = take_address(ranges, &in), end = take_address(ranges, &in);
        if (!start && !end)
            return NULL;
        if (start == new_base)
            base = end;
        else
            TRY(add_live(map, base + start, base + end, value));
    }
}

/* A .dwo file has no relocations, so its lists hold indexes and offsets alone. */
static struct error *add_entries(const struct split_ranges *ranges, struct cursor in,
                                 struct range_map *map, uint32_t value)
{
    for (uint64_t base = ranges->base;;) {
        const uint8_t kind = cursor_u8(&in);
        if (kind == DW_RLE_end_of_list || kind > DW_RLE_offset_pair)
            return NULL;
        const uint64_t first = cursor_uleb128(&in);
        if (kind == DW_RLE_base_addressx) {
            base = address_at(ranges, first);
            continue;
        }
        const uint64_t second = cursor_uleb128(&in);
        const uint64_t start =
            kind == DW_RLE_offset_pair ? base + first : address_at(ranges, first);
        const uint64_t end = kind == DW_RLE_startx_endx   ? address_at(ranges, second)
                             : kind == DW_RLE_offset_pair ? base + second
                                                          : start + second;
        if (base || kind != DW_RLE_offset_pair)
            TRY(add_live(map, start, end, value));
    }
}

static struct error *add_list(const struct split_ranges *ranges, Dwarf_Attribute *list,
                              struct range_map *map, uint32_t value)
{
    uint64_t offset = 0;
    if (dwarf_whatform(list) == DW_FORM_rnglistx) {
        const size_t header_size = ranges->offset_size == 8 ? 20 : 12;
        dwarf_formudata(list, &offset);
        struct cursor in = cursor_at(ranges, ranges->lists, header_size);
        cursor_take_array(&in, offset, ranges->offset_size);
        offset = in.needed ? UINT64_MAX : header_size + cursor_uint(&in, ranges->offset_size);
    } else if (dwarf_whatform(list) == DW_FORM_sec_offset) {
        offset = load_uint(list->valp, ranges->offset_size, ranges->binary->big_endian);
    } else {
        return NULL;
    }
    const struct cursor in = cursor_at(ranges, ranges->lists, offset);
    return ranges->version >= 5 ? add_entries(ranges, in, map, value)
                                : add_pairs(ranges, in, map, value);
}

static struct error *add_split(Dwarf_Die *die, const struct split_ranges *ranges,
                               struct range_map *map, uint32_t value)
{
    Dwarf_Attribute attribute;
    uint64_t index, size;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_low_pc, &attribute), &index) == 0 &&
        dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &attribute), &size) == 0)
        return add_live(map, address_at(ranges, index), address_at(ranges, index) + size, value);
    return dwarf_attr(die, DW_AT_ranges, &attribute) ? add_list(ranges, &attribute, map, value)
                                                     : NULL;
}

struct error *die_add_ranges(Dwarf_Die *die, const struct split_ranges *ranges,
                             struct range_map *map, uint32_t value)
{
    if (ranges)
        return add_split(die, ranges, map, value);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        TRY(add_live(map, start, end, value));
    return NULL;
}
