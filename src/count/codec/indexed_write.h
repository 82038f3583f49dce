#pragma once

#include "base/buffer.h"
#include "count/model/profile.h"

struct indexed_options {
    unsigned version;   /* what it has no place for is left out */
    unsigned threads;   /* 0 for one on each CPU */
    bool copies_hashes; /* so that every clang finds its large functions: see model/hashes.h */

    /* Optional. Appends the heap section; offsets in `out` are offsets in the file. */
    struct error *(*write_heap)(const void *heap, struct buffer *out);
    const void *heap;
};

/* Fills the empty `out`. `profile` is as a merge leaves it: sorted, with its value sites cut. */
MUST_CHECK struct error *indexed_write(const struct profile *profile,
                                       const struct indexed_options *options, struct buffer *out);
