/* What the terminal's table and the Markdown summary say alike. */
#pragma once

#include "base/buffer.h"
#include "coverage/ops/gate.h"

struct tally_text {
    char text[8];
};

/* "87.5%", or "-" with nothing to cover. Only all is 100.0%, and only none is 0.0%. */
struct tally_text tally_text(struct coverage_tally tally);

struct table_column {
    enum metric metric;
    const char *title;
};

/* Lines, and those of the other metrics that the project has. */
struct table_columns {
    struct table_column items[METRIC_COUNT];
    size_t count;
};

struct table_columns table_columns_of(const struct project *project);

struct coverage_tally file_tally(const struct project_file *file, enum metric metric);
struct coverage_tally project_tally(const struct project *project, enum metric metric);

/*
 * Appends "4, 9-15", with at most `width` characters unless that is 0. A range of uncovered lines
 * runs on across those that are not code.
 */
void append_uncovered_ranges(const struct project_file *file, size_t width, struct buffer *out);

/* "8 of 10 lines covered (80.0%)" */
void append_patch_verdict(const struct project *project, struct buffer *out);

/* "2 lines lost, 5 gained; lines 71.0% -> 74.0%" */
void append_baseline_verdict(const struct project *project, struct buffer *out);
