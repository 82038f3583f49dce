/* The functions of one compilation unit, and the calls that are inlined into them, by address. */
#pragma once

#include "object/split_ranges.h"

struct scope {
    const char *function; /* mangled; NULL if the debug info has no name for it */
    uint32_t function_line;
    uint32_t call_file, call_line, call_column; /* where it is inlined */
    uint32_t caller; /* one more than the index of the scope that it is inlined into, or 0 */
    void *unread;    /* its DIE, while the fields above `caller` are still to be read */
};

/* Zeroed, it has none. */
struct scopes {
    VECTOR(struct scope) all;
    struct range_map map;
    Dwarf *dwarf;
    struct arena names; /* of a split unit, whose file does not stay open */
};

/* `split` is NULL unless `root` is that of a split unit. `path` is for messages. */
MUST_CHECK struct error *scopes_read(struct scopes *scopes, Dwarf_Die *root,
                                     const struct split_ranges *split, const char *path);

/* The innermost scope that holds the address, or NULL. */
const struct scope *scopes_find(struct scopes *scopes, uint64_t address);

/* The scope that `scope` is inlined into, or NULL. */
const struct scope *scopes_caller(struct scopes *scopes, const struct scope *scope);

void scopes_destroy(struct scopes *scopes);
