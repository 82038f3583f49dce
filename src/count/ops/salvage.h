/*
 * Takes what is intact from a truncated count profile. A function is taken only with all of its
 * counters, and a value profile only whole, so every count that is taken was really counted.
 *
 * A raw profile has its names after its counters. Where the cut has taken them, the merger's other
 * inputs may still know them by their MD5. So salvage comes after those, and on one thread.
 */
#pragma once

#include "base/buffer.h"
#include "count/ops/merger.h"

struct salvage {
    size_t whole_profiles; /* in a raw file, before the cut one */

    /* Of the cut profile. */
    size_t functions;      /* that were taken */
    uint64_t counts;       /* the sum of their counters */
    size_t without_values; /* how many of them lost their value profile */
    size_t without_bitmap; /* or part of their MC/DC bitmap */
    size_t cut;         /* left out, as far as the file tells: their counters are not all there */
    size_t nameless;    /* left out too: no input has their names */
    bool had_heap_data; /* which is never taken */
};

/* Whether this error, from reading `contents`, is one that salvage can do something about. */
bool salvage_applies(const struct error *error, struct span contents);

/* The counterpart of merger_add(). The zeroed `salvage` says what was added, even on error. */
MUST_CHECK struct error *salvage_add(struct merger *merger, struct span contents, uint64_t weight,
                                     const char *source, struct salvage *salvage);

/* Appends "took ...". */
void salvage_describe(const struct salvage *salvage, struct buffer *out);
