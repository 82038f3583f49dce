/*
 * Recovers contexts from the allocation sites of records. Indexed and YAML profiles spell a context
 * out once for every function that its allocation is inlined into, and it must still count once.
 * Yet one record may also list several contexts that are alike in everything.
 */
#pragma once

#include "heap/model/profile.h"

/* Zeroed but for `profile`, it is ready. */
struct heap_listing {
    struct heap_profile *profile;
    VECTOR(struct alike_contexts) groups;
    struct map group_map;
    VECTOR(uint32_t) next_alike; /* for each context: another of its group, or 0 */
};

/* Like heap_profile_expect(), for this many sites at most. */
MUST_CHECK struct error *heap_listing_expect(struct heap_listing *listing, size_t sites,
                                             size_t frames);

/* Adds a site to `record`. All sites of one record must come in a row. */
MUST_CHECK struct error *heap_listing_add(struct heap_listing *listing, struct heap_record *record,
                                          uint32_t stack, const struct heap_block *block);

void heap_listing_destroy(struct heap_listing *listing);
