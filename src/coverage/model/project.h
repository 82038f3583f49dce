/* What `profmill cov` knows of a project, and all of its reports are written from. */
#pragma once

#include "base/buffer.h"
#include "coverage/model/coverage.h"
#include "coverage/model/line_set.h"
#include "coverage/model/summary.h"

/* The lines of one file that one test ran. */
struct test_lines {
    uint32_t test; /* its place in the project's `tests` */
    uint32_t range_count;
    const struct line_range *ranges; /* as in a line set; tests that ran the same may share them */
};

/* The summary and every set but `excluded` leave out what markers exclude. */
struct project_file {
    const struct covered_file *source; /* its path is relative to the root, if it lies there */
    struct coverage_summary summary;
    struct line_set covered, uncovered; /* together, the executable lines */
    struct line_set excluded, excluded_branches;

    struct line_set changed;             /* by the patch, executable or not */
    struct line_set changed_uncovered;   /* those that are executable, and never ran */
    struct coverage_tally changed_tally; /* of the executable ones */

    struct line_set lost, gained; /* lines that the baseline has too, with the other answer */

    VECTOR(struct test_lines) tests; /* ascending by test */
    struct buffer lcov_record;       /* empty, unless it was made while the file was measured */
};

struct project_test {
    struct span name;       /* its command, or the path of its profile */
    uint64_t changed_lines; /* how many lines of the patch it ran */
};

struct baseline_summary {
    const char *path;            /* NULL without a baseline */
    struct coverage_tally lines; /* as they were then */
    uint64_t lost, gained;
};

/* What became of one --fail-under. */
struct verdict {
    const char *metric;
    double least_percent;
    bool passed;
    const char *reason;
};

struct project {
    const char *root; /* absolute */
    const char *title;
    const struct coverage *coverage;
    VECTOR(struct project_file) files; /* one for each of the coverage's `files`, in that order */
    struct coverage_summary summary;

    const char *revision; /* NULL without a patch */
    struct coverage_tally changed_tally;
    struct baseline_summary baseline;
    VECTOR(struct project_test) tests; /* sorted by name; none unless they were recorded */

    VECTOR(const char *) notes; /* sentences that a reader must know, such as that tests failed */
    bool lost_counts;
    VECTOR(struct verdict) verdicts;
    struct arena arena;
};

/* Formats a sentence, and appends it to the notes. */
MUST_CHECK struct error *project_note(struct project *project, const char *format, ...)
    PRINTF_LIKE(2, 3);

void project_destroy(struct project *project);
