/* Reads text line by line, however it was saved: with LF, CRLF or CR, with or without a BOM. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct lines {
    struct span rest;
    size_t number; /* of the line last returned, from 1 */
    char ending;
};

/* Refuses UTF-16 and binary data by name. */
MUST_CHECK struct error *lines_open(struct lines *lines, struct span text);

/* The next line, without its ending. Returns false at the end of the text. */
bool lines_next(struct lines *lines, struct span *line);

/* The next line that is neither blank nor a # comment, without white space at either end. */
bool lines_next_content(struct lines *lines, struct span *line);
