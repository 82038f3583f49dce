/* A remapping file renames functions: each line is "OLD NEW". A zeroed remapping renames none. */
#pragma once

#include "common/symbols.h"

struct remapping {
    VECTOR(struct symbol) new_names;
    struct map by_old_md5;
    struct arena arena;
};

MUST_CHECK struct error *remapping_load(struct remapping *remapping, const char *path);

/* Copies the name. Of two new names for one function, the first counts. */
MUST_CHECK struct error *remapping_add(struct remapping *remapping, uint64_t old_md5,
                                       struct span name);

/* The new name for the one with this MD5, or NULL. */
const struct symbol *remapping_find(const struct remapping *remapping, uint64_t md5);

void remapping_destroy(struct remapping *remapping);
