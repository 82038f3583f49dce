/* What the tables and listings in llvm-cov's style have in common. */
#pragma once

#include "base/buffer.h"
#include "coverage/model/coverage.h"

enum paint {
    PAINT_NONE,
    PAINT_RED = 31,
    PAINT_GREEN,
    PAINT_YELLOW,
    PAINT_MAGENTA = 35,
    PAINT_CYAN,
    PAINT_ON_RED = 41,
    PAINT_ON_CYAN = 46,
};

struct painter {
    struct buffer *out;
    struct coverage_rules rules;
    bool has_colour;
};

static inline void paint_start(const struct painter *painter, enum paint paint)
{
    if (painter->has_colour && paint)
        buffer_printf(painter->out, "\033[0;%dm", paint);
}

static inline void paint_end(const struct painter *painter, enum paint paint)
{
    if (painter->has_colour && paint)
        buffer_text(painter->out, "\033[0m");
}

/* Appends a name or source text. Under our rules, what could control a terminal becomes "?". */
void paint_text(const struct painter *painter, enum paint paint, struct span text);

/* The same with `ending` after it, in the same colour. */
void paint_heading(const struct painter *painter, enum paint paint, struct span text,
                   const char *ending);

/* The last lines of an index. */
void paint_footer(const struct painter *painter);
