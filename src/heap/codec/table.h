/*
 * The hash tables in the heap section. A key is a u64 and is its own hash. The entries come first,
 * bucket by bucket, and the buckets' offsets after them:
 *
 *   entries   per bucket in use: u16 count, then per entry: hash, [key size,] data size, key, data
 *   buckets   at a multiple of 8: bucket count, entry count, then the offset of each bucket or 0
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct heap_table {
    uint64_t entries_offset, buckets_offset;
    bool has_key_sizes; /* all tables do but that of the stacks */
};

typedef struct error *heap_table_visitor(void *context, uint64_t key, struct cursor *data);

/* Visits the entries in stored order. `what` names the table for messages. */
MUST_CHECK struct error *heap_table_read(struct span file, struct heap_table table,
                                         const char *what, heap_table_visitor *visit,
                                         void *context);

struct heap_table_source {
    size_t count;
    uint64_t (*key)(const void *context, size_t index);
    void (*write_data)(const void *context, size_t index, struct buffer *out);
    const void *context;
};

/* Appends a table to the file in `out`, and sets the offsets in `table`. */
MUST_CHECK struct error *heap_table_write(const struct heap_table_source *source,
                                          struct heap_table *table, struct buffer *out);
