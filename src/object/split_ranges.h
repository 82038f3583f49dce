/*
 * The address ranges of DIEs in a split unit. Such a DIE names addresses by index into a table that
 * stays in the binary, and libdw resolves that only for units that it has found by itself.
 */
#pragma once

#include "object/range_map.h"
#include "object/split_dwarf.h"

struct split_ranges {
    const struct object_file *binary;
    struct span addresses; /* the unit's part of .debug_addr */
    struct span lists;     /* of .debug_rnglists.dwo or, before DWARF 5, of .debug_ranges */
    uint64_t base;         /* what offsets in a list count from at first */
    uint16_t version;
    uint8_t offset_size;
};

/* For the unit that split_dwarf_find() has just found, and valid as long as that is. */
MUST_CHECK struct error *split_ranges_open(struct split_ranges *ranges, struct object_file *binary,
                                           struct split_dwarf *split, Dwarf_Die *skeleton);

/* Adds the code of `die` to `map`. `ranges` is NULL if the DIE is not in a split unit. */
MUST_CHECK struct error *die_add_ranges(Dwarf_Die *die, const struct split_ranges *ranges,
                                        struct range_map *map, uint32_t value);
