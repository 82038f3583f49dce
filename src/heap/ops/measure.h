/* What a report says of one context: its amount of each metric, and how it stands to being cold. */
#pragma once

#include "heap/model/hotness.h"

enum heap_metric {
    HEAP_BYTES,
    HEAP_COUNT,
    HEAP_PEAK,                 /* bytes live at the process's peak */
    HEAP_LEAKS,                /* bytes live when the profile was written */
    HEAP_SHORT_LIVED,          /* blocks that were freed within a millisecond */
    HEAP_COLD,                 /* bytes of cold contexts */
    HEAP_LOST,                 /* bytes live at exit that no pointer led to */
    HEAP_MAPPED,               /* bytes of anonymous mappings */
    HEAP_GROWTH,               /* bytes per second, of the contexts whose memory keeps rising */
    HEAP_RANKING_METRIC_COUNT, /* sites can be ranked by those above */
    HEAP_LEAKED_BLOCKS = HEAP_RANKING_METRIC_COUNT,
    HEAP_LOST_BLOCKS,
    HEAP_METRIC_COUNT,
};

#define HEAP_METRIC_NAMES "bytes|count|peak|leaks|short-lived|cold|lost|mapped|growth"

/* What a run must have for a metric to be known. */
enum heap_source {
    HEAP_FROM_ANY_RUN,
    HEAP_FROM_USAGE,
    HEAP_FROM_TIMELINE,
    HEAP_FROM_SCAN,
};

struct heap_metric_traits {
    const char *name;  /* for --by and --budget; NULL if it cannot rank */
    const char *key;   /* in JSON */
    const char *title; /* of a column */
    bool in_bytes;     /* or else in blocks */
    enum heap_source source;
    bool per_second;
};

extern const struct heap_metric_traits heap_metrics[HEAP_METRIC_COUNT];

/* The fields of an info block that this module reads. */
#define HEAP_MEASURED_FIELDS (HEAP_HINT_FIELDS | HEAP_FIELD_BIT(max_lifetime))

struct heap_amounts {
    uint64_t of[HEAP_METRIC_COUNT];
    uint64_t unscanned_bytes; /* any of which may be lost too */
    bool was_scanned;
};

/* A 0 for lost memory is true only if a scan has seen all that was live. */
static inline bool heap_amount_is_known(const struct heap_amounts *amounts, enum heap_metric metric)
{
    return heap_metrics[metric].source != HEAP_FROM_SCAN || amounts->of[metric] ||
           (amounts->was_scanned && !amounts->unscanned_bytes);
}

void heap_amounts_add(struct heap_amounts *sum, const struct heap_amounts *more);

struct heap_thresholds {
    uint64_t lifetime; /* in seconds */
    double density;
};

/* Clang judges each context alone. This sums up its verdicts on several; zeroed, on none. */
struct heap_verdict {
    uint32_t contexts, cold;
    uint32_t mappings;            /* contexts that only map, which clang does not judge */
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
