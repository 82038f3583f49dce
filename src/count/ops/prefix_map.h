/*
 * The name of a static function holds the path of its source file, so a profile from one checkout
 * does not fit another. A prefix map moves such names from one folder to another.
 */
#pragma once

#include "base/warn.h"
#include "count/model/profile.h"

/* Neither ends in a slash, but for the root. An empty one stands for relative paths. */
struct prefix_move {
    struct span from, to;
};

/* Of the moves that fit a path, the one with the longest `from` applies. */
struct prefix_map {
    VECTOR(struct prefix_move) moves;
};

/* Borrows "OLD=NEW". */
MUST_CHECK struct error *prefix_map_add(struct prefix_map *map, const char *text);

/* The move that turns one path into the other, and leaves as much of it as it can. */
struct prefix_move prefix_move_between(struct span from, struct span to);

/* Renames as profile_remap() does, and warns of each move that fits no name. */
MUST_CHECK struct error *profile_map_prefixes(struct profile *profile, const struct prefix_map *map,
                                              const struct warnings *warnings);

void prefix_map_destroy(struct prefix_map *map);
