/*
 * The binaries that a user has named, as files and as folders, indexed by build id. Adding one
 * reads its headers and closes it again, so a set may hold a whole build tree. One build may be
 * there several times: stripped, unstripped and as a debug file.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"
#include "base/warn.h"
#include "object/debug_search.h"

struct binary {
    const char *path;
    struct span build_id; /* empty if it has none */
    bool named;           /* given by its own path, and not found in a folder */
    enum object_format format;
};

/* A zeroed set is empty. Once it is filled, any number of threads may search it. */
struct binary_set {
    struct debug_search search; /* for the caller to set */
    VECTOR(struct binary) binaries;
    struct map by_id;
    struct arena arena;
};

/*
 * Adds a file, which must be linked, or all linked files in and below a folder. Other files in a
 * folder are passed over, damaged object files with a warning.
 */
MUST_CHECK struct error *binary_set_add(struct binary_set *set, const char *path,
                                        const struct warnings *warnings);

void binary_set_destroy(struct binary_set *set);

/* The first binary that was added with this id, or NULL. */
const struct binary *binary_set_find(const struct binary_set *set, struct span build_id);

/*
 * Opens, into a zeroed `found`, a file of the same build as `binary` that holds `section`: itself,
 * another member of the set, or what debug_search.h finds. Without one, `found` stays zeroed.
 * `binary` need not be a member: with a NULL path, it stands for a build id alone.
 */
MUST_CHECK struct error *binary_set_open(const struct binary_set *set, const struct binary *binary,
                                         enum section_role section, struct object_file *found);

/* The error for a `binary` whose debug info binary_set_open() has not found. */
MUST_CHECK NEVER_NULL struct error *binary_lacks_debug_info(const struct binary *binary);

/* Appends "PATH has build id ID" for the first few members, for an error that matches none. */
void binary_set_describe(const struct binary_set *set, struct buffer *out);
