/* Writes the result of a merge, which stays as it is, and warns of whatever the format loses. */
#pragma once

#include "format/heap_indexed.h"
#include "format/release.h"
#include "jobs/merge/merge.h"

/* Zeroed, it asks for an indexed profile that the inputs' own compiler reads. */
struct merge_output {
    bool text;
    bool sparse; /* leave out the functions that never ran */
    bool keep_vtable_names;
    const struct release *release; /* NULL for the one that the inputs came from */
    unsigned threads;              /* 0 for one on each CPU */

    const struct heap_indexed_layout *heap_layout; /* NULL to have one chosen */
    bool all_heap_fields;                          /* not just those that clang uses */
};

/* The fields that the heap loader must keep for an output with or without `all_heap_fields`. */
static inline uint32_t merge_heap_fields(bool all)
{
    const uint32_t written = all ? HEAP_ALL_FIELDS : HEAP_HINT_FIELDS;
    return (written | HEAP_EARLY_HINT_FIELDS) & ~HEAP_FIELD_BIT(access_histogram);
}

/* Fills the empty `bytes` with the file's contents. */
MUST_CHECK struct error *merge_encode(const struct merge_result *result,
                                      const struct merge_output *output, struct buffer *bytes,
                                      const struct warnings *warnings);

/* Encodes the result and puts it at `path`, as file_replace() does. */
MUST_CHECK struct error *merge_write(const struct merge_result *result,
                                     const struct merge_output *output, const char *path,
                                     const struct warnings *warnings);
