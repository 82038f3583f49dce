/*
 * A validated view of a raw heap profile (format/heap_raw.h). Once a file has been opened, nothing
 * that reads it can fail. The view points into the file's bytes.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/span.h"
#include "base/vector.h"
#include "heap/model/growth.h"
#include "heap/model/profile.h"

struct heap_segment {
    uint64_t start, end;
    uint64_t offset; /* the load bias, or in a dump without build ids the offset in the file */
    struct span build_id;
    const char *path; /* NULL unless our runtime wrote the dump */
};

struct heap_raw_context {
    const char *block;     /* the packed fields, then the histogram */
    const char *addresses; /* u64 each, after their u64 count */
};

/* A call stack that made anonymous mappings. */
struct heap_raw_mapping_context {
    struct heap_extension_mapping record;
    struct span addresses;
};

struct heap_dump {
    uint64_t version;
    struct heap_raw_layout layout;
    struct span segment_bytes;
    VECTOR(struct heap_segment) segments;
    VECTOR(struct heap_raw_context) contexts;
    size_t address_count;            /* in all stacks */
    struct heap_extension extension; /* zeroed if there is none */
    const char *extension_contexts;
    VECTOR(struct heap_raw_mapping_context) mappings;
    struct span command, intervals, interval_sites, samples; /* the extension's other tables */
};

struct heap_raw {
    VECTOR(struct heap_dump) dumps; /* without those that a later one repeats */
};

/* `raw` is zeroed. */
MUST_CHECK struct error *heap_raw_open(struct heap_raw *raw, struct span file);

void heap_raw_destroy(struct heap_raw *raw);

/* How many dumps, from the one at `first` on, come from one process and so add up in order. */
size_t heap_raw_run_length(const struct heap_raw *raw, size_t first);

static inline bool heap_dump_is_ours(const struct heap_dump *dump)
{
    return dump->extension.magic == HEAP_EXTENSION_MAGIC;
}

/* The addresses of a context, innermost first, as u64 at any alignment. */
struct span heap_dump_addresses(const struct heap_dump *dump, size_t context);

/*
 * Densities that the version lacks are estimated from the totals, exactly for a single block. Where
 * accesses were not counted, the density is one that clang takes for neither cold nor hot.
 */
struct heap_block heap_dump_block(const struct heap_dump *dump, size_t context);

/* Adds the histogram of a context, which has `size` entries, to `sums`. */
void heap_dump_add_histogram(const struct heap_dump *dump, size_t context, size_t size,
                             uint64_t *sums);
