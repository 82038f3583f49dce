/* The single lines of a text listing. `depth` is the number of bars that each starts with. */
#pragma once

#include "coverage/ops/view.h"
#include "coverage/report/listing_options.h"
#include "coverage/report/llvm_text.h"

struct line_writer {
    struct painter painter;
    const struct listing_options *options;
    bool binary_counters;
};

struct listed_line {
    uint32_t number;
    struct span text;
    uint32_t hidden_columns;       /* of a BOM before `text` */
    const struct segment *carried; /* the last on an earlier line, or NULL */
    const struct segment *segments;
    size_t segment_count;
    const struct line_run *run; /* NULL if it is not executable */
};

void write_bars(const struct line_writer *writer, unsigned depth);

/* Between a line and what is listed below it. */
void write_divider(const struct line_writer *writer, unsigned depth);

/* With its number, count and region markers. A macro that starts at `macro_column` stands out. */
void write_source_line(const struct line_writer *writer, const struct listed_line *line,
                       uint32_t macro_column, unsigned depth);

/* The text alone, again, above a further macro of the line. */
void write_repeated_line(const struct line_writer *writer, const struct listed_line *line,
                         uint32_t macro_column, unsigned depth);

void write_branch_line(const struct line_writer *writer, const struct view_branch *branch,
                       struct position position, unsigned depth);

void write_decision_lines(const struct line_writer *writer, const struct view_decision *decision,
                          unsigned depth);
