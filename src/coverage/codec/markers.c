#include "coverage/codec/markers.h"

#include "base/lines.h"
#include "base/number.h"

#include <ctype.h>

#define INFIX "_EXCL_"

/* The lines from a START up to, but not including, its STOP. */
struct section {
    struct line_set *lines;
    struct span start_marker;
    uint32_t first; /* 0 while none is open */
};

struct marker_reader {
    struct markers *markers;
    struct section code, branches;
    const char *path;
    const struct warnings *warnings;
};

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Takes the next word that has INFIX in it. */
static bool take_candidate(struct span *line, struct span *word)
{
    const char *first = memmem(line->data, line->size, INFIX, strlen(INFIX));
    if (!first)
        return false;
    const char *end = first;
    while (first > line->data && is_word_character(first[-1]))
        first--;
    while (end < line->data + line->size && is_word_character(*end))
        end++;
    *word = (struct span){first, (size_t)(end - first)};
    *line = span_from(*line, (size_t)(end - line->data));
    return true;
}

/* What follows the tool's prefix, or nothing if the word is no marker. */
static struct span marker_action(struct span word)
{
    static const char *const prefixes[] = {"LCOV" INFIX, "GCOVR" INFIX, "GRCOV" INFIX,
                                           "GCOV" INFIX};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (span_starts_with(word, span_of(prefixes[i])))
            return span_from(word, strlen(prefixes[i]));
    return SPAN("");
}

static struct error *exclude(struct line_set *lines, uint32_t first, uint32_t last)
{
    TRY_ALLOC(vector_push(lines, (struct line_range){first, last}));
    return NULL;
}

static struct error *apply_marker(struct marker_reader *reader, struct span word, uint32_t line)
{
    struct span action = marker_action(word);
    if (span_equal(action, SPAN("FUNCTION")))
        return exclude(&reader->markers->functions, line, line);
    struct section *section = &reader->code;
    if (span_starts_with(action, SPAN("BR_"))) {
        section = &reader->branches;
        action = span_from(action, strlen("BR_"));
    }
    if (span_equal(action, SPAN("LINE")))
        return exclude(section->lines, line, line);
    if (span_equal(action, SPAN("START")) && !section->first) {
        section->first = line;
        section->start_marker = word;
    } else if (span_equal(action, SPAN("STOP"))) {
        const uint32_t first = TAKE(section->first);
        if (first)
            return exclude(section->lines, first, MAX(first, line - 1));
        warning(reader->warnings, "%s:%u: %.*s has no START before it", reader->path, line,
                SPAN_ARGS(word));
    }
    return NULL;
}

static void end_section(const struct marker_reader *reader, const struct section *section)
{
    if (section->first)
        warning(reader->warnings, "%s:%u: %.*s has no STOP after it, and so excludes nothing",
                reader->path, section->first, SPAN_ARGS(section->start_marker));
    line_set_normalize(section->lines);
}

struct error *markers_read(struct span source, const char *path, const struct warnings *warnings,
                           struct markers *markers)
{
    if (!span_contains(source, SPAN(INFIX)))
        return NULL;
    struct marker_reader reader = {
        markers, {.lines = &markers->lines}, {.lines = &markers->branches}, path, warnings};
    struct lines lines;
    TRY(error_context(lines_open(&lines, source), "%s", path));
    for (struct span line; lines_next(&lines, &line);)
        for (struct span word; take_candidate(&line, &word);)
            TRY(apply_marker(&reader, word, (uint32_t)lines.number));
    end_section(&reader, &reader.code);
    end_section(&reader, &reader.branches);
    line_set_normalize(&markers->functions);
    return NULL;
}

void markers_destroy(struct markers *markers)
{
    line_set_destroy(&markers->lines);
    line_set_destroy(&markers->branches);
    line_set_destroy(&markers->functions);
}
