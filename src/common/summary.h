/*
 * The profile summary, from which compilers take their thresholds for hot and cold: for each
 * cutoff, the smallest count that one must include, hottest first, to cover that share of the
 * total.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

enum {
    SUMMARY_SCALE = 1000000,     /* cutoffs are in millionths */
    SUMMARY_HOT_CUTOFF = 990000, /* where compilers take their thresholds */
    SUMMARY_COLD_CUTOFF = 999999,
    SUMMARY_DEFAULT_CUTOFF_COUNT = 16,
    SUMMARY_SMALL_COUNTS = 1024,
};

extern const uint32_t summary_default_cutoffs[SUMMARY_DEFAULT_CUTOFF_COUNT];

struct summary_entry {
    uint32_t cutoff;
    uint64_t min_count;
    uint64_t block_count; /* how many counts are at least `min_count` */
};

struct count_frequency {
    uint64_t count;
    uint64_t frequency;
};

struct summary {
    uint64_t function_count;
    uint64_t block_count;
    uint64_t total; /* saturates */
    uint64_t max_count;
    uint64_t max_function_count;
    uint64_t max_internal_count;
    VECTOR(struct summary_entry) entries; /* filled by summary_finish() */

    /* The histogram. Most counts are small, and spare the table. */
    uint64_t small_frequencies[SUMMARY_SMALL_COUNTS];
    VECTOR(struct count_frequency) frequencies;
    struct map by_count;
};

/* Adds to the histogram, `block_count`, `total` and `max_count` alone. */
MUST_CHECK struct error *summary_add_count(struct summary *summary, uint64_t count);

/* Adds the counters of one instrumented function, whose first is taken for its entry count. */
MUST_CHECK struct error *summary_add_function(struct summary *summary, const uint64_t *counters,
                                              size_t count);

/* Ends the adding. `cutoffs` are ascending, and at most SUMMARY_SCALE. */
MUST_CHECK struct error *summary_finish(struct summary *summary, const uint32_t *cutoffs,
                                        size_t cutoff_count);

/* The first entry that covers `cutoff`, or NULL. */
const struct summary_entry *summary_entry_at(const struct summary *summary, uint64_t cutoff);

/* Its minimum count, or 0. */
uint64_t summary_threshold(const struct summary *summary, uint64_t cutoff);

void summary_destroy(struct summary *summary);
