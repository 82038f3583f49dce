/* Reads the lines and functions of an lcov tracefile, whichever tool wrote it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

struct traced_line {
    uint32_t line;
    bool covered;
};

struct traced_function {
    struct span name;
    uint32_t line;
};

/* All records of one source, such as those of several tests, joined. Both lists ascend by line. */
struct traced_file {
    struct span path;
    VECTOR(struct traced_line) lines;
    VECTOR(struct traced_function) functions;
};

struct tracefile {
    VECTOR(struct traced_file) files;
    struct map by_path;
    struct arena text;
};

/* Fills a zeroed tracefile, which does not refer to `text` afterwards. */
MUST_CHECK struct error *lcov_read(struct span text, struct tracefile *tracefile);

void tracefile_destroy(struct tracefile *tracefile);
