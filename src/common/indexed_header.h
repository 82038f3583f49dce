#pragma once

#include "base/cursor.h"
#include "format/indexed.h"

struct indexed_header {
    unsigned version;
    uint64_t variant;
    uint64_t offsets[INDEXED_SECTION_COUNT]; /* 0 for a section that the file lacks */
};

/* Reads the header at the start of an indexed file. */
MUST_CHECK struct error *indexed_header_take(struct cursor *in, struct indexed_header *header);

/* Whether an indexed profile says that it has heap data. */
bool indexed_has_heap_data(struct span file);
