/* What a report says of one context: its amount of each metric, and how it stands to being cold. */
#pragma once

#include "heap/model/hotness.h"

/* Sites can be ranked by all but the last. */
enum heap_metric {
    HEAP_BYTES,
    HEAP_COUNT,
    HEAP_PEAK,        /* bytes live at the process's peak */
    HEAP_LEAKS,       /* bytes live when the profile was written */
    HEAP_SHORT_LIVED, /* blocks that were surely freed within a millisecond */
    HEAP_COLD,        /* bytes of cold contexts */
    HEAP_LEAKED_BLOCKS,
    HEAP_METRIC_COUNT,
};

struct heap_metric_traits {
    const char *key;   /* in JSON */
    const char *title; /* of a column */
    bool in_bytes;     /* or else in blocks */
    bool needs_usage;  /* only profmill's runtime records it */
};

extern const struct heap_metric_traits heap_metrics[HEAP_METRIC_COUNT];

/* The fields of an info block that this module reads. */
#define HEAP_MEASURED_FIELDS (HEAP_HINT_FIELDS | HEAP_FIELD_BIT(max_lifetime))

struct heap_amounts {
    uint64_t of[HEAP_METRIC_COUNT];
};

void heap_amounts_add(struct heap_amounts *sum, const struct heap_amounts *more);

struct heap_thresholds {
    uint64_t lifetime; /* in seconds */
    double density;
};

/* Clang judges each context alone. This sums up its verdicts on several; zeroed, on none. */
struct heap_verdict {
    uint32_t contexts, cold;
    uint32_t too_short, too_busy; /* a context can be both */
    uint32_t uncounted;     /* their accesses are unknown, so they are neither cold nor too busy */
    float longest_lifetime; /* of the contexts' averages, in milliseconds */
    float lowest_density;
    float nearness; /* of the context that comes nearest: 1 if it misses no threshold */
};

void heap_verdict_add(struct heap_verdict *sum, const struct heap_verdict *more);

struct heap_measure {
    struct heap_amounts amounts;
    struct heap_verdict verdict;
};

struct heap_measure heap_measure_of(const struct heap_profile *profile, size_t context,
                                    struct heap_thresholds thresholds);
