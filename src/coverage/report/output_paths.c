#include "coverage/report/output_paths.h"

#include "base/hash.h"

void output_path_append(struct buffer *out, struct span recorded)
{
    buffer_text(out, "coverage/");
    const size_t top = out->size;
    size_t start = 0;
    for (size_t end = 0; end < recorded.size && !out->failed; end++) {
        if (recorded.data[end] != '/' && recorded.data[end] != '\\' && recorded.data[end])
            continue;
        const struct span part = span_slice(recorded, start, end - start);
        start = end + 1;
        if (span_equal(part, SPAN(".."))) {
            while (out->size > top && out->data[--out->size - 1] != '/')
                continue;
        } else if (part.size && !span_equal(part, SPAN("."))) {
            buffer_span(out, part);
            buffer_char(out, '/');
        }
    }
    buffer_span(out, span_from(recorded, start));
}

bool output_paths_contain(const struct output_paths *paths, struct span path)
{
    struct map_search search = map_search(&paths->by_hash, hash_span(path));
    for (size_t i; map_next(&search, &i);)
        if (span_equal(paths->given.items[i], path))
            return true;
    return false;
}

struct error *output_paths_add(struct output_paths *paths, struct span recorded,
                               const char *extension)
{
    AUTO(buffer) path = {0};
    output_path_append(&path, recorded);
    const size_t stem = path.size;
    buffer_text(&path, extension);
    for (size_t number = paths->given.count;
         !path.failed && output_paths_contain(paths, buffer_contents(&path)); number++) {
        path.size = stem;
        buffer_printf(&path, "~%zu%s", number, extension);
    }
    TRY(buffer_check(&path));
    const struct span kept = arena_copy_span(&paths->arena, buffer_contents(&path));
    TRY_ALLOC(kept.data);
    TRY_ALLOC(vector_push(&paths->given, kept));
    TRY_ALLOC(map_add(&paths->by_hash, hash_span(kept), paths->given.count - 1));
    return NULL;
}

void output_paths_destroy(struct output_paths *paths)
{
    vector_destroy(&paths->given);
    map_destroy(&paths->by_hash);
    arena_destroy(&paths->arena);
}
