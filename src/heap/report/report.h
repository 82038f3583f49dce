/* The forms of a report on a ranked heap profile. docs/heap-reports.md describes each. */
#pragma once

#include "base/file.h"
#include "base/warn.h"
#include "heap/ops/budget.h"
#include "heap/report/notes.h"
#include "output/terminal.h"

struct heap_report {
    const struct heap_ranking *ranking;
    size_t site_limit;        /* for the table and JSON */
    const char *title;        /* for the page */
    const char *folder;       /* or NULL; the table names the files in it by their relative paths */
    struct terminal terminal; /* for the table */
    struct heap_notes notes;
    struct heap_budgets budgets; /* already checked */
};

/* Each of these is a file_producer whose context is a `const struct heap_report`. */
void heap_report_table(void *context, struct file_stream *out);
void heap_report_json(void *context, struct file_stream *out);
void heap_report_folded(void *context, struct file_stream *out);

/* Warns of each budget that was not met, with the sites to blame, and then fails. */
MUST_CHECK struct error *heap_report_budgets(const struct heap_report *report,
                                             const struct warnings *warnings);

MUST_CHECK struct error *heap_report_pprof(const struct heap_report *report, struct buffer *out);
MUST_CHECK struct error *heap_report_html(const struct heap_report *report, struct buffer *out);
