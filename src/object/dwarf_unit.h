/* One pass over every DIE of a program, whether its units are whole, in .dwo files or in a .dwp. */
#pragma once

#include "object/dwarf_file.h"

/* Valid during the visit, and so are the strings of its DIEs. */
struct dwarf_unit {
    Dwarf_Die root;
    Dwarf_Die skeleton;    /* the same as `root`, unless the unit is split */
    struct span addresses; /* its part of .debug_addr */
    const struct object_file *binary;
};

struct die_visitor {
    int tag; /* only DIEs with this tag and with children are visited, not those below them */
    struct error *(*visit)(void *context, struct dwarf_unit *unit, Dwarf_Die *parent,
                           Dwarf_Die *die);
    struct error *(*missing_unit)(void *context, const char *dwo_name);
    void *context;
};

MUST_CHECK struct error *dwarf_visit_dies(struct dwarf_file *file,
                                          const struct die_visitor *visitor);

/* The link-time address of a static variable. False if it has none. */
bool dwarf_unit_variable_address(const struct dwarf_unit *unit, Dwarf_Die *variable,
                                 uint64_t *address);

/* The file that declares `die`, relative to the compiler's folder if it lies there, or NULL. */
const char *dwarf_unit_declaring_file(struct dwarf_unit *unit, Dwarf_Die *die);
