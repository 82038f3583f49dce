/*
 * What one run adds to its binary: counters, bitmap and values. Decoding checks all of it and
 * leaves the binary alone, so threads can do that at once; adding cannot meet bad input.
 */
#pragma once

#include "base/simd.h"
#include "count/codec/raw_binary.h"

#define WRAPPED_COUNTER_PHRASE "excessively large counter value suggests corrupted profile data"

struct raw_run {
    struct sparse_words counters; /* as counts, also if the file has coverage bytes */
    struct buffer bitmap;
    bool has_wrapped_counter;
    VECTOR(struct filled_site) sites;  /* those with values */
    VECTOR(struct value_count) values; /* of those sites in turn, with names for addresses */
};

struct filled_site {
    size_t index; /* in the binary */
    uint32_t count;
};

/*
 * `view` is a run of `binary`, and `in` stands at its value data. `run` is zeroed, and does not
 * refer to the file afterwards. A counter above RAW_COUNT_PLAUSIBLE is an error, but one that sets
 * `has_wrapped_counter` and leaves the run fit for adding.
 */
MUST_CHECK struct error *raw_run_decode(struct raw_run *run, const struct raw_binary *binary,
                                        const struct raw_view *view, struct cursor *in);

MUST_CHECK struct error *raw_run_add(const struct raw_run *run, struct raw_binary *binary,
                                     uint64_t weight);

/* For a binary's only run: the same, but values keep the order that they have in the file. */
MUST_CHECK struct error *raw_run_assign(const struct raw_run *run, struct raw_binary *binary);

void raw_run_destroy(struct raw_run *run);
