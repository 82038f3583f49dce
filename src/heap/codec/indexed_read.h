/* Reads the heap section of an indexed profile (format/heap_indexed.h). */
#pragma once

#include "heap/model/hotness.h"

/* What a section says before its parts. */
struct heap_section {
    struct span file;
    unsigned release; /* the oldest that reads the file around the section */
    const struct heap_indexed_layout *layout;
    uint64_t offsets[HEAP_PART_COUNT];
    struct heap_summary summary;      /* if the layout has one */
    uint32_t fields;                  /* that its info blocks hold */
    uint8_t schema[HEAP_FIELD_COUNT]; /* their indexes, in stored order */
};

/* It is an error if the indexed profile has none. */
MUST_CHECK struct error *heap_section_open(struct heap_section *section, struct span file);

/* Fills an empty `profile`. It does not point into the file. */
MUST_CHECK struct error *heap_section_read(const struct heap_section *section,
                                           struct heap_profile *profile);
