/* Prints the lines and paragraphs of the report for a terminal. */
#pragma once

#include "heap/report/report.h"

enum {
    PRINTER_AMOUNT_WIDTH = 13,
    PRINTER_MARGIN = PRINTER_AMOUNT_WIDTH + 9, /* where the sites' names start */
};

struct printer {
    const struct heap_report *report;
    const struct heap_ranking *ranking;
    struct buffer *out;
    struct buffer text; /* a part of a line, before it is fitted */
};

void printer_style(const struct printer *printer, enum style style);

/* Also empties `text`. */
void printer_end_line(struct printer *printer);

/* Prints `text` as a paragraph. Beside a margin, lines break after commas where they can. */
void printer_paragraph(struct printer *printer, size_t margin, enum style style);

/* Ends a line of `used` columns with the name and place of a stack's innermost frame. */
void printer_frame(struct printer *printer, uint32_t stack, size_t used, enum style style);

/* Passes a lack of memory on to `out`. */
void printer_destroy(struct printer *printer);

/* The sections after the sites. Each prints nothing if it has nothing to tell. */
void heap_print_timeline(struct printer *printer);
void heap_print_processes(struct printer *printer);
