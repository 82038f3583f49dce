/* Writes the heap section of an indexed profile (format/heap_indexed.h). */
#pragma once

#include "base/buffer.h"
#include "heap/model/profile.h"

/*
 * Appends the section to the file in `out`. Info blocks hold `fields`, unless the layout dictates
 * others. What the layout has no room for is left out, and a value too large for its field becomes
 * the largest that fits. The bytes depend on the records alone, not on how stacks are numbered.
 */
MUST_CHECK struct error *heap_section_write(const struct heap_profile *profile,
                                            const struct heap_indexed_layout *layout,
                                            uint32_t fields, struct buffer *out);
