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
 * Whether all addresses of this kind lie the same distance higher in `moved` than in `view`, a run
 * of the same binary. That is what ASLR does, and lets one map serve both.
 */
bool address_slide(const struct raw_view *view, const struct raw_view *moved, enum value_kind kind,
                   uint64_t *slide);

/* The name's MD5, or 0 for an address outside the instrumented code. */
uint64_t address_map_find(const struct address_map *map, uint64_t address);
