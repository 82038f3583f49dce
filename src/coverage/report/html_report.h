/* What the parts of the HTML report share. */
#pragma once

#include "base/file.h"
#include "coverage/model/project.h"
#include "coverage/model/summary.h"
#include "coverage/report/html.h"
#include "output/page/page.h"

/* The figures of a file, a folder or the whole. */
struct html_totals {
    struct coverage_summary summary;
    struct coverage_tally changed; /* executable lines of the patch */
};

struct html_file {
    const struct covered_file *covered;
    const struct project_file *in_project; /* NULL under llvm-cov */
    struct span path;                      /* as it is displayed */
    struct span page_path;                 /* within the output folder; empty without one */

    /* Known once its page has been made. */
    struct html_totals totals;
    bool has_uncovered_line, has_partial_line;
    struct error *source_problem;
    struct buffer functions; /* for the search, as members of a JSON array */
    struct buffer contents;  /* its part of a report in one file */
    struct buffer patch;     /* its part of the patch view */
};

struct html_report {
    const struct coverage *coverage;
    const struct project *project; /* NULL under llvm-cov */
    struct listing_options listing;
    struct html_options options;
    VECTOR(struct html_file) files; /* sorted by path */
    struct span common_folder;      /* what the displayed paths leave out */
    struct buffer style;
};

static inline size_t html_file_id(const struct html_report *report, const struct html_file *file)
{
    return (size_t)(file - report->files.items);
}

/* html_frame.c: what surrounds the contents of every page. */

/* `root` leads from the page to the output folder, and is NULL if there is none. */
struct page html_page(const struct html_report *report, const char *root);
void html_begin(const struct html_report *report, const char *root, const struct html_file *file,
                struct buffer *out);
void html_end(const struct html_report *report, const char *root, struct buffer *out);

/* html_index.c: figures, and the tree of folders and files. */

/* The percentage in <b>, then "covered/total" in <span>. */
void html_tally(struct coverage_tally tally, struct buffer *out);

/* "high", "medium" or "low", by the watermarks. */
const char *html_level(const struct html_report *report, struct coverage_tally tally);

/* The totals on one line, for the top of a file. */
void html_totals_line(const struct html_report *report, const struct html_totals *totals,
                      struct buffer *out);

/* The index of `count` files from `first` on. */
MUST_CHECK struct error *html_index(const struct html_report *report, const struct html_file *first,
                                    size_t count, const char *root, struct buffer *out);

/* The size of the longest folder, with its slash, that both paths start with. */
size_t common_folder_size(struct span a, struct span b);

/* html_folder.c: the report as many pages. */
MUST_CHECK struct error *html_write_folder(struct html_report *report);

/* html_tests.c: which tests ran which lines. */
MUST_CHECK struct error *html_tests_of_file(const struct html_report *report,
                                            const struct html_file *file, struct buffer *out);
MUST_CHECK struct error *html_tests(const struct html_report *report, struct buffer *out);
