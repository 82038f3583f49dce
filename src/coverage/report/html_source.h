/*
 * Writes source text with its counts. Each line is a row, and what else there is to say of it
 * stands in an aside after the row:
 *
 *     <div class="line part"><a>12</a><b>5</b><code>if (a) <u>fail()</u>;</code></div>
 *     <div class="aside">…</div>
 *
 * An aside can hold the listing of a macro or an instantiation, so listings nest.
 */
#pragma once

#include "coverage/codec/source_text.h"
#include "coverage/ops/view.h"
#include "coverage/report/html_report.h"

/* Something to say of a line. The kinds are in the order of display. */
struct aside {
    struct position at;
    enum aside_kind {
        ASIDE_BRANCH,
        ASIDE_DECISION,
        ASIDE_MACRO_BRANCH,
        ASIDE_MACRO_REGIONS, /* of one use of a macro, those that never ran */
        ASIDE_EXPANSION,
        ASIDE_INSTANTIATIONS,
    } kind;
    uint32_t index;  /* in the view's list for that kind */
    bool is_lacking; /* it shows something that the tests have not reached */
};

/* A view, with what it takes to write it. */
struct listing {
    struct view view;
    const struct source_text *text;
    VECTOR(struct aside) asides; /* by line */
    struct listing *inner;       /* for the listings within this one, one after the other */
};

/* One thread's means of writing pages, which it keeps from file to file. */
struct html_writer {
    const struct html_report *report;
    struct html_file *file;
    struct buffer *out;
    struct file_stream *stream; /* NULL unless `out` is its buffer, to be drained between lines */
    bool is_in_patch;

    struct listing listing;
    struct source_text text;                    /* of `file` */
    VECTOR(struct source_text *) macro_sources; /* of the other files that have been needed */
    struct map macro_sources_by_file;
    struct buffer name, section;
};

void html_writer_destroy(struct html_writer *writer);

/* The text of any file. It has no lines if it cannot be read. NULL when memory runs out. */
const struct source_text *html_source_of(struct html_writer *writer,
                                         const struct covered_file *file);

/* The listing to use within `outer`. NULL when memory runs out. */
struct listing *html_inner_listing(struct listing *outer);

/* Finds the text and the asides of a listing whose view has just been made. */
MUST_CHECK struct error *html_prepare(struct html_writer *writer, struct listing *listing);

/* Writes these lines, as far as the text has them. The lines of `is_outermost` can be linked to. */
MUST_CHECK struct error *html_lines(struct html_writer *writer, struct listing *listing,
                                    struct line_range lines, bool is_outermost);

/* Makes `listing` that of the function, and writes it. */
MUST_CHECK struct error *html_function(struct html_writer *writer, struct listing *listing,
                                       const struct instantiation *function, bool is_outermost);

/* The lines that a view of a function or a macro spans. */
struct line_range html_lines_of(const struct view *view);

/* In full, or 1 for any positive count if the report has no use for more. */
void html_count(const struct html_writer *writer, uint64_t count);

/* The function's name for people, which lasts until the next call. */
struct span html_name_of(struct html_writer *writer, const struct instantiation *function);

/* html_aside.c */
MUST_CHECK struct error *html_find_asides(const struct html_writer *writer,
                                          struct listing *listing);
MUST_CHECK struct error *html_asides(struct html_writer *writer, struct listing *listing,
                                     const struct aside *first, const struct aside *end);

/* html_file.c: makes all that the report says of `file`. Its section goes to the writer's `out`. */
MUST_CHECK struct error *html_file_section(struct html_writer *writer, struct html_file *file,
                                           const char *root);

/* Makes one file's page. */
typedef struct error *html_file_task(struct html_writer *writer, struct html_file *file);

/* html.c: runs `task` for each file, on the coverage's threads. */
MUST_CHECK struct error *html_for_each_file(struct html_report *report, html_file_task *task);
