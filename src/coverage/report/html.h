/*
 * Coverage as HTML, in one file or in a folder of pages. The markup is complete without scripts,
 * which some CI servers forbid; those in page/ add sorting, search, keys and the view in the URL.
 */
#pragma once

#include "base/warn.h"
#include "coverage/model/coverage.h"
#include "coverage/report/listing_options.h"

struct html_options {
    const char *output_dir; /* NULL for one page on standard output */
    unsigned tab_size;
    double high_watermark, low_watermark; /* percentages from which coverage is good, and fair */
};

/*
 * `llvm-cov show -format=html`. The folder gets index.html, style.css, control.js, and
 * coverage/PATH.html for each file. A source that is missing or too short gets a warning.
 */
MUST_CHECK struct error *coverage_html_show(const struct coverage *coverage,
                                            const struct covered_file_list *files,
                                            const struct listing_options *listing,
                                            const struct html_options *options,
                                            const struct warnings *warnings);

struct project;

/* The page of `profmill cov`: one file, in which each source is packed until it is opened. */
MUST_CHECK struct error *coverage_html_project(const struct project *project, const char *path,
                                               const struct warnings *warnings);
