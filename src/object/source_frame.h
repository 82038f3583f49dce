/* A place in the source, as debug info gives it. The strings belong to whoever read it. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct source_file {
    const char *name;   /* NULL if unknown */
    const char *folder; /* which a relative name starts from; NULL for the compiler's own */
};

struct source_frame {
    const char *function; /* mangled; NULL if the debug info has no name for it */
    struct source_file file;
    const char *compiler_folder; /* which a relative path starts from; or NULL */
    uint32_t line, column;
    uint32_t function_line;
};

struct source_frames VECTOR_OF(struct source_frame);
