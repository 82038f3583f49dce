/*
 * The objects that one file holds: itself, the chosen slice of a universal Mach-O file, or the
 * members of an archive. An archive may be thin, and may be such a slice.
 */
#pragma once

#include "base/warn.h"
#include "object/object_file.h"

/* A zeroed list is empty. Its objects live as long as it does; each may go to its own thread. */
struct object_list {
    VECTOR(struct object_file) objects;
    bool is_archive;
    size_t bad_members; /* that were named in a warning, and left out */
    struct span contents;
};

/* Whether these first bytes of a file announce an archive or a universal file. */
bool object_list_is_announced(struct span start);

/*
 * Opens `path` into a zeroed `list`, which the caller destroys even after a failure. `architecture`
 * may be NULL, unless a universal file has several slices; a single object must match it. Damage in
 * an archive is a warning, and leaves the other members in the list.
 */
MUST_CHECK struct error *object_list_open(struct object_list *list, const char *path,
                                          const char *architecture,
                                          const struct warnings *warnings);

void object_list_destroy(struct object_list *list);
