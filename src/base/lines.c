#include "base/lines.h"

struct error *lines_open(struct lines *lines, struct span text)
{
    *lines = (struct lines){.rest = text, .ending = span_contains(text, SPAN("\n")) ? '\n' : '\r'};
    if (span_starts_with(text, SPAN("\xff\xfe")) || span_starts_with(text, SPAN("\xfe\xff")))
        return error_note(error_new(ERROR_UNSUPPORTED, "the text is in UTF-16"),
                          "save it as UTF-8");
    const char *const nul = text.size ? memchr(text.data, '\0', text.size) : NULL;
    if (nul)
        return error_new(ERROR_MALFORMED, "not UTF-8 text: byte %td is zero", nul - text.data);
    if (span_starts_with(text, SPAN("\xef\xbb\xbf")))
        lines->rest = span_from(text, 3);
    return NULL;
}

bool lines_next(struct lines *lines, struct span *line)
{
    if (lines->rest.size == 0)
        return false;
    span_cut(&lines->rest, lines->ending, line);
    while (line->size && line->data[line->size - 1] == '\r')
        line->size--;
    lines->number++;
    return true;
}

bool lines_next_content(struct lines *lines, struct span *line)
{
    while (lines_next(lines, line)) {
        *line = span_trim(*line);
        if (line->size && line->data[0] != '#')
            return true;
    }
    return false;
}
