/* Reads the heap section of an indexed profile (format/heap_indexed.h). */
#pragma once

#include "model/heap_hotness.h"

/* What a section says before its parts. */
struct heap_section {
    struct span file;
    const struct heap_indexed_layout *layout;
    uint64_t offsets[HEAP_PART_COUNT];
    struct heap_summary summary;      /* if the layout has one */
    uint32_t fields;                  /* that its info blocks hold */
    uint8_t schema[HEAP_FIELD_COUNT]; /* their indexes, in stored order */
};

MUST_CHECK struct error *heap_section_open(struct heap_section *section, struct span file,
                                           uint64_t offset);

/* Fills an empty `profile`. It does not point into the file. */
MUST_CHECK struct error *heap_section_read(const struct heap_section *section,
                                           struct heap_profile *profile);
