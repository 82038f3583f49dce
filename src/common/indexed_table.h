/* The layout of an indexed profile's hash table: which name goes where. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

/* One name, with all its records. */
struct table_entry {
    uint64_t md5;
    uint32_t first_function;
    uint32_t function_count;
    uint32_t next; /* in its bucket's chain, or TABLE_END */
};

#define TABLE_END UINT32_MAX

struct indexed_table {
    VECTOR(struct table_entry) entries; /* in the profile's order */
    uint32_t *buckets;                  /* the first entry of each, or TABLE_END */
    size_t bucket_count;
};

/*
 * Puts the entries into buckets, by their `md5` alone. Any layout would be valid, but this one is
 * the same as LLVM's, so that files, and listings in their order, compare equal.
 */
MUST_CHECK struct error *indexed_table_link(struct indexed_table *table);

void indexed_table_destroy(struct indexed_table *table);
