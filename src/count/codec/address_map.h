/*
 * A raw profile records call targets and vtables by address. Its own records say which name each
 * address had in that run.
 */
#pragma once

#include "base/vector.h"
#include "count/codec/raw_view.h"

struct address_map VECTOR_OF(struct address_range);

/* `kind` is VALUE_CALL_TARGET or VALUE_VTABLE. Replaces what the map held. */
MUST_CHECK struct error *address_map_build(struct address_map *map, const struct raw_view *view,
                                           enum value_kind kind);

/*
 * ASLR moves all addresses of a binary by one distance, which lets one map serve all its runs. This
 * tests, piece by piece, whether that is so between two runs. It starts zeroed.
 */
struct address_slide {
    uint64_t distance;
    bool has_distance;
    uint64_t deviation; /* 0 while all addresses agree */
};

/* Takes in the next records of both runs, which are little-endian and `stride` bytes each. */
void address_slide_extend(struct address_slide *slide, struct span before, struct span after,
                          size_t stride, struct raw_field address);

static inline bool address_slide_holds(const struct address_slide *slide)
{
    return slide->has_distance && !slide->deviation;
}

/* The whole test, for the addresses of one kind. Sets `*distance` only if it returns true. */
bool address_slide_find(const struct raw_view *view, const struct raw_view *moved,
                        enum value_kind kind, uint64_t *distance);

/* The name's MD5, or 0 for an address outside the instrumented code. */
uint64_t address_map_find(const struct address_map *map, uint64_t address);
