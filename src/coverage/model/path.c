#include "coverage/model/path.h"

/* The components start at `root`, and those before `*fixed` are "..". */
static void append_components(struct buffer *out, size_t root, size_t *fixed, bool is_absolute,
                              struct span path)
{
    for (struct span name; path.size;) {
        span_cut(&path, '/', &name);
        const bool goes_up = span_equal(name, SPAN(".."));
        if (!name.size || span_equal(name, SPAN(".")))
            continue;
        if (goes_up && out->size > *fixed) {
            const char *const slash = memrchr(out->data + root, '/', out->size - root);
            out->size = slash ? (size_t)(slash - out->data) : root;
        } else if (!goes_up || !is_absolute) {
            if (out->size > root)
                buffer_char(out, '/');
            buffer_span(out, name);
            if (goes_up)
                *fixed = out->size;
        }
    }
}

void path_join_normalized(struct buffer *out, struct span folder, struct span path)
{
    const bool is_absolute = span_starts_with(folder.size ? folder : path, SPAN("/"));
    if (is_absolute)
        buffer_char(out, '/');
    const size_t root = out->size;
    size_t fixed = root;
    append_components(out, root, &fixed, is_absolute, folder);
    append_components(out, root, &fixed, is_absolute, path);
}
