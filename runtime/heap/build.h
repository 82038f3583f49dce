/* What the linked and the preloaded build each do in their own way. See also blocks.h. */
#pragma once

#include "heap/base.h"

/* Called once, when pmh_next is filled in. This can be before the start. */
void pmh_build_prepare(void);
/* Called last before calls are profiled. */
void pmh_build_start(void);

/* Whether a call at this address is made by the allocator, whose mappings are the heap itself. */
bool pmh_is_in_allocator(uintptr_t address);
/*
 * The same for the innermost frames of a stack, which also counts the C++ library's operator new
 * and then adds to `flags`. The caller holds the contexts' lock.
 */
bool pmh_is_allocator_frame(uintptr_t address, uint32_t *flags);
