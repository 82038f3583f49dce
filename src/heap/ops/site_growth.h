/* Finds what grows in one process: single contexts, and sites whose contexts grow only together. */
#pragma once

#include "heap/codec/raw_read.h"
#include "heap/model/profile.h"

/*
 * Sets the growth in the usages of `profile`, which holds just this dump. `contexts` is as for
 * heap_dump_process(). A site's rate is shared among its contexts by what each has added.
 */
typedef struct error *heap_growth_finder(struct heap_profile *profile, const struct heap_dump *dump,
                                         const uint32_t *contexts);
MUST_CHECK heap_growth_finder heap_find_growth;
