/* A source file, split into lines as compilers count them. Its bytes need not be UTF-8. */
#pragma once

#include "base/file.h"
#include "base/vector.h"

struct source_text {
    struct file file;
    VECTOR(struct span) lines; /* without their LF, CRLF or CR */
    size_t bom_size;           /* dropped from the first line, though its columns include it */
};

/* `text` is zeroed or holds an earlier file, whose memory it reuses. Errors name the path. */
MUST_CHECK struct error *source_text_load(struct source_text *text, const char *path);

void source_text_destroy(struct source_text *text);
