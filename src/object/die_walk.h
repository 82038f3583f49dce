/*
 * Goes through the DIEs of a unit in order, parsing each once:
 *
 *     TRY(die_walk_begin(&walk, &root, path));
 *     while (walk.ancestors.count)
 *         TRY(wants_children(&walk.die) ? die_walk_step(&walk) : die_walk_skip(&walk));
 */
#pragma once

#include "base/vector.h"
#include "object/dwarf_file.h"

struct die_walk {
    Dwarf_Die die;
    VECTOR(Dwarf_Die) ancestors; /* from the root down; none once the walk is over */
    Dwarf *dwarf;
    const char *path;
    const char *end; /* of the unit */
};

/* Starts a zeroed `walk` at the first child of `root`. `path` is for messages. */
MUST_CHECK struct error *die_walk_begin(struct die_walk *walk, Dwarf_Die *root, const char *path);

/* Moves to the next DIE, which is the first child if there is one. */
MUST_CHECK struct error *die_walk_step(struct die_walk *walk);

/* Moves past the current DIE and all below it. */
MUST_CHECK struct error *die_walk_skip(struct die_walk *walk);

void die_walk_destroy(struct die_walk *walk);
