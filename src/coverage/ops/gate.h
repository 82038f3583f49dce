/* The least coverage that a project accepts. */
#pragma once

#include "base/warn.h"
#include "coverage/model/project.h"

enum metric {
    METRIC_LINES,
    METRIC_BRANCHES,
    METRIC_FUNCTIONS,
    METRIC_REGIONS,
    METRIC_MCDC,
    METRIC_CHANGED,
    METRIC_COUNT
};

/* As --fail-under spells it. */
const char *metric_name(enum metric metric);

/* For any metric but METRIC_CHANGED. */
struct coverage_tally metric_tally(const struct coverage_summary *summary, enum metric metric);

struct gate {
    enum metric metric;
    uint64_t least; /* in millionths of a percent, so that the comparison is exact */
};

/* Parses "METRIC=PERCENT". */
MUST_CHECK struct error *gate_parse(const char *text, struct gate *gate);

/* Appends the verdict on one gate to the project's `verdicts`. */
MUST_CHECK struct error *gate_judge(const struct gate *gate, struct project *project);
