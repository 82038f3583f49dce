#include "base/path.h"

static void append_parts(struct buffer *out, struct span path)
{
    for (struct span part; path.size;) {
        span_cut(&path, '/', &part);
        const struct span so_far = buffer_contents(out);
        if (part.size == 0 || span_equal(part, SPAN(".")))
            continue;
        if (span_equal(part, SPAN("..")) && so_far.size && !span_equal(so_far, SPAN("..")) &&
            !path_has_ending(so_far, "/..")) {
            out->size = path_folder(so_far).size ?: so_far.data[0] == '/';
            continue;
        }
        if (so_far.size && !path_has_ending(so_far, "/"))
            buffer_char(out, '/');
        buffer_span(out, part);
    }
}

void path_join(struct buffer *out, struct span folder, struct span path)
{
    if (span_starts_with(path, SPAN("/")))
        folder = SPAN("/");
    out->size = 0;
    if (span_starts_with(folder, SPAN("/")))
        buffer_char(out, '/');
    append_parts(out, folder);
    append_parts(out, path);
}

struct span path_folder(struct span path)
{
    const char *const slash = memrchr(path.data, '/', path.size);
    return span_slice(path, 0, slash ? (size_t)(slash - path.data) : 0);
}

bool path_has_ending(struct span path, const char *ending)
{
    const size_t size = strlen(ending);
    return path.size >= size && span_equal(span_from(path, path.size - size), span_of(ending));
}
