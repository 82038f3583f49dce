/*
 * What a forked child takes over from counters in shared memory. The parent goes on counting there
 * at once, so the child cannot read them itself. The parent lists them just before the fork, in
 * private memory, as changes to counters that the child has or knows.
 */
#pragma once

#include "format/store_counts.h"
#include "profile/module.h"

struct inheritance {
    struct counter_change *changes;
    size_t count;
    uint8_t *extra; /* room for whatever else the caller wants to hand down */
    size_t allocated;
};

/* Starts an empty list, with room for `carried` changes beside one for each counter, or is NULL. */
struct inheritance *pmrt_inheritance_begin(const struct module *module, size_t carried,
                                           size_t extra_size);

/* Lists how `counters` differ from `base`, or from blank ones if that is NULL. */
void pmrt_inheritance_compare(struct inheritance *inheritance, const struct module *module,
                              const uint8_t *counters, const uint8_t *base);

/* Makes it the one that children see. It accepts NULL. */
void pmrt_inheritance_publish(const struct inheritance *inheritance);

/* In the child. NULL means that the parent ran out of memory. */
const struct inheritance *pmrt_inheritance(void);

void pmrt_inheritance_free(void);
