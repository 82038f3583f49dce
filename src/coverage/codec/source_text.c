#include "coverage/codec/source_text.h"

#include <errno.h>
#include <sys/stat.h>

static struct error *split_lines(struct source_text *text, struct span rest)
{
    const bool has_returns = memchr(rest.data, '\r', rest.size);
    for (struct span line; rest.size;) {
        span_cut(&rest, '\n', &line);
        if (line.size && line.data[line.size - 1] == '\r')
            line.size--;
        for (struct span head; has_returns && span_contains(line, SPAN("\r"));) {
            span_cut(&line, '\r', &head);
            TRY_ALLOC(vector_push(&text->lines, head));
        }
        TRY_ALLOC(vector_push(&text->lines, line));
    }
    return NULL;
}

struct error *source_text_load(struct source_text *text, const char *path)
{
    text->lines.count = 0;
    /* A recorded path may name anything, and a pipe or a device might never end. */
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(errno, "%s", path);
    if (!S_ISREG(status.st_mode) || strcmp(path, "-") == 0)
        return error_new(ERROR_UNSUPPORTED, "%s: not a regular file", path);
    TRY(file_load(&text->file, path));
    const struct span bom = SPAN("\xef\xbb\xbf");
    text->bom_size = span_starts_with(text->file.contents, bom) ? bom.size : 0;
    return split_lines(text, span_from(text->file.contents, text->bom_size));
}

void source_text_destroy(struct source_text *text)
{
    file_destroy(&text->file);
    vector_destroy(&text->lines);
}
