/*
 * Finds the other half of a skeleton unit, by its id: in the package BINARY.dwp, or else in the
 * .dwo file that the skeleton names, where it was built or beside the binary.
 *
 * libdw 0.188 knows no packages. But a unit's slices of the package's sections are exactly a .dwo
 * file, so we show libdw those slices alone.
 */
#pragma once

#include "base/map.h"
#include "object/dwarf_file.h"

/* The sections that a package holds one slice of for each unit, as far as reading DIEs goes. */
enum {
    SLICED_SECTION_COUNT = 3
};

struct split_dwarf {
    const char *binary_path;
    const char *stripped_path; /* the same, unless that is a separate debug file */
    struct dwarf_file loose;   /* the latest .dwo file */
    struct dwarf_file package;
    struct span whole[SLICED_SECTION_COUNT];
    struct span columns, offsets, sizes; /* the package's index, in 4-byte cells */
    struct map rows;                     /* by unit id */
};

/* Prepares a zeroed `split`, and opens the package if there is one. */
MUST_CHECK struct error *split_dwarf_open(struct split_dwarf *split,
                                          const struct object_file *binary);

void split_dwarf_destroy(struct split_dwarf *split);

/*
 * Sets `*file` and `*root` to the split unit of `skeleton`, valid until the next call. `*file` is
 * NULL if the unit is missing, or was compiled again after the binary was linked.
 */
MUST_CHECK struct error *split_dwarf_find(struct split_dwarf *split, Dwarf_Die *skeleton,
                                          const struct dwarf_file **file, Dwarf_Die *root);

/* The name of the .dwo file, as the compiler recorded it. */
const char *split_dwarf_name(Dwarf_Die *skeleton);

/* A unit's part of the binary's .debug_addr, which is `section`. */
struct span split_dwarf_addresses(Dwarf_Die *skeleton, struct span section);

/* The range lists of the DWARF 5 unit that split_dwarf_find() has just found. */
MUST_CHECK struct error *split_dwarf_range_lists(struct split_dwarf *split, Dwarf_Die *skeleton,
                                                 struct span *lists);
