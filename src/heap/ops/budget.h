/* Limits on a profile's totals, such as "peak=200M", and the sites to blame for passing one. */
#pragma once

#include "heap/ops/ranking.h"

enum {
    HEAP_BLAME_LIMIT = 5
};

struct heap_budget {
    const char *text;        /* as the user wrote it */
    bool is_resident;        /* it limits resident memory, and not `metric` */
    enum heap_metric metric; /* also gives the unit of `limit` */
    uint64_t limit;

    /* What heap_budget_check() found. */
    enum heap_budget_outcome {
        HEAP_BUDGET_MET,
        HEAP_BUDGET_EXCEEDED,
        HEAP_BUDGET_UNKNOWN, /* the profile lacks the figure, which must not pass for 0 */
    } outcome;
    uint64_t amount;
    size_t blamed_count;
    struct heap_blame {
        uint32_t site; /* in the ranking */
        uint64_t amount;
    } blamed[HEAP_BLAME_LIMIT]; /* the largest first */
};

struct heap_budgets VECTOR_OF(struct heap_budget);

/* Reads "METRIC=LIMIT". The budget points to `text`. */
MUST_CHECK struct error *heap_budget_parse(const char *text, struct heap_budget *budget);

/* What --budget calls its metric. */
static inline const char *heap_budget_name(const struct heap_budget *budget)
{
    return budget->is_resident ? "rss" : heap_metrics[budget->metric].name;
}

void heap_budget_check(struct heap_budget *budget, const struct heap_ranking *ranking);
