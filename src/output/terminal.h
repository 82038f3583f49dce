/* Text for people: it fits the terminal, has colour only there, and cannot control it. */
#pragma once

#include "base/buffer.h"

/* Zeroed, it stands for a file or a pipe. */
struct terminal {
    size_t width; /* in columns; 0 for no limit */
    bool colour;
};

/* Heeds NO_COLOR, TERM=dumb and COLUMNS. */
struct terminal terminal_of(int descriptor);

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW,
    STYLE_CYAN,
};

/* Holds for what follows, in place of the last style. */
void terminal_style(const struct terminal *terminal, enum style style, struct buffer *out);

/*
 * Appends `text`, with "?" for control characters, to a line that has `used` other columns. What
 * does not fit is left out of its middle, since both ends of a name or a path tell most.
 */
void terminal_text(const struct terminal *terminal, struct span text, size_t used,
                   struct buffer *out);

/* Appends `text`, with "?" for control characters other than line ends and tabs. */
void terminal_lines(struct span text, struct buffer *out);

/*
 * file_replace_with_buffer() for text without styles that holds names from a profile. On a
 * terminal, control characters other than line ends and tabs become "?". Files and pipes get the
 * exact bytes.
 */
MUST_CHECK struct error *terminal_write_plain(const char *path, const struct buffer *text);

/* A number as in 1,234,567: `grouped(n).text`, within one expression. */
struct grouped {
    char text[27];
};

struct grouped grouped(uint64_t number);

/* 0 if `whole` is. */
static inline double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}
