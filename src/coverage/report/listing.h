/* The text of `llvm-cov show` for one file: its source, with views of parts below their lines. */
#pragma once

#include "coverage/report/listing_lines.h"
#include "coverage/report/source_shelf.h"

/* Set the first fields, and leave the others zeroed. It keeps its memory from file to file. */
struct listing {
    struct line_writer writer;
    const struct coverage *coverage;
    struct source_shelf *shelf;
    struct error *(*drain)(void *context); /* may empty the writer's buffer */
    void *context;

    struct source_text text;
    const struct covered_file *text_of;
    VECTOR(struct listing_level *) levels; /* one for each view within another */
};

/*
 * Appends the listing of `file`, or of its functions that pass the filter. `*is_shown` is false if
 * there is nothing to list, or its source cannot be read.
 */
MUST_CHECK struct error *listing_write(struct listing *listing, const struct covered_file *file,
                                       bool with_name, bool with_title, bool *is_shown);

void listing_destroy(struct listing *listing);
