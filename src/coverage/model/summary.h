/* The totals of a function, a file or a project. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct coverage_tally {
    uint64_t covered, total;
};

struct coverage_summary {
    struct coverage_tally lines, regions, functions, instantiations;
    struct coverage_tally branches; /* each side is one */
    struct coverage_tally mcdc;     /* conditions */
};

void coverage_summary_add(struct coverage_summary *sum, const struct coverage_summary *addend);

static inline void tally_count(struct coverage_tally *tally, bool is_covered)
{
    tally->covered += is_covered;
    tally->total++;
}

/* 0 if there is nothing to cover. */
static inline double tally_percent(struct coverage_tally tally)
{
    return tally.total ? (double)tally.covered / (double)tally.total * 100 : 0;
}
