/* Accesses for each 8 bytes, summed over the blocks of a context. Only the linked build has them.
 */
#pragma once

#include "format/heap_records.h"
#include "heap/base.h"

/* Zero is an empty histogram. */
struct histogram {
    struct heap_histogram_record *record;
    size_t length, capacity;
};

enum histogram_use {
    OF_FREED_BLOCKS,
    OF_CENSUS
};

struct context;

/* The caller keeps other threads out. */
void pmh_histogram_add(struct context *context, enum histogram_use use, const void *block,
                       size_t size);
/* Makes the census's histogram a copy of that of the freed blocks. */
void pmh_histogram_begin_census(struct context *context);
