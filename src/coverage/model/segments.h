/* Regions nest. Flattened, they are segments, and from those come the counts of lines. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "coverage/model/mapping.h"

/* Holds from its start to that of the next. */
struct segment {
    struct position start;
    uint64_t count;
    bool has_count; /* otherwise it is no code */
    bool is_entry;  /* a region starts here */
    bool is_gap;
};

struct segment_vector VECTOR_OF(struct segment);

/* Consecutive executable lines with one count. Lines that are in no run are not executable. */
struct line_run {
    uint32_t first, last;
    uint64_t count;
};

struct line_run_vector VECTOR_OF(struct line_run);

struct counted_region {
    struct extent extent;
    uint64_t count;
    enum region_kind kind;
    uint32_t layer; /* the same for the regions of one function or one expansion */
    /*
     * May be NULL. For a region of a function whose instantiations differ in shape: the sum of
     * their segments, which holds in place of `count`.
     */
    const struct segment_vector *sum;
};

struct counted_region_vector VECTOR_OF(struct counted_region);

enum flattening {
    FLATTEN_EXACTLY,
    /* An empty region may hide or replace its line's count, and skipped code may get one. */
    FLATTEN_AS_LLVM,
    /* The same, and counts are ORed, as llvm-cov 19 does with single-byte coverage. */
    FLATTEN_AS_LLVM_BYTES,
};

static inline uint64_t flattened_sum(enum flattening how, uint64_t a, uint64_t b)
{
    return how == FLATTEN_AS_LLVM_BYTES ? a || b : a + b;
}

/* Replaces `segments` by those of `regions`, which it uses up. Each layer's stand together. */
MUST_CHECK struct error *segments_from_regions(struct counted_region_vector *regions,
                                               enum flattening how,
                                               struct segment_vector *segments);

/* Replaces `sum` by segments that have, at each position, the counts of `a` and `b` together. */
MUST_CHECK struct error *segments_add(const struct segment_vector *a,
                                      const struct segment_vector *b, struct segment_vector *sum);

/* The segment that holds at `position`, or NULL before the first. */
const struct segment *segment_at(const struct segment_vector *segments, struct position position);

/*
 * Replaces `lines`. With `skipped_start_hides`, as in llvm-cov 14, a line that starts with a
 * skipped region is not executable whatever follows.
 */
MUST_CHECK struct error *lines_from_segments(const struct segment_vector *segments,
                                             bool skipped_start_hides,
                                             struct line_run_vector *lines);
