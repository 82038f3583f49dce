#include "common/remapping.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/lines.h"

static struct span take_word(struct span *line)
{
    size_t size = 0;
    while (size < line->size && line->data[size] != ' ' && line->data[size] != '\t')
        size++;
    const struct span word = span_slice(*line, 0, size);
    *line = span_trim(span_from(*line, size));
    return word;
}

struct error *remapping_add(struct remapping *remapping, uint64_t old_md5, struct span name)
{
    if (remapping_find(remapping, old_md5))
        return NULL;
    const struct symbol symbol = {arena_copy_span(&remapping->arena, name), name_md5(name)};
    TRY_ALLOC(symbol.name.data && vector_push(&remapping->new_names, symbol));
    TRY_ALLOC(map_add(&remapping->by_old_md5, old_md5, remapping->new_names.count - 1));
    return NULL;
}

static struct error *add_line(struct remapping *remapping, struct span line)
{
    struct span rest = line;
    const uint64_t old_md5 = name_md5(take_word(&rest));
    const struct span name = take_word(&rest);
    if (name.size == 0 || rest.size)
        return error_new(ERROR_MALFORMED, "expected 'OLD_NAME NEW_NAME', but found '%.*s'",
                         SPAN_ARGS(line));
    return remapping_add(remapping, old_md5, name);
}

struct error *remapping_load(struct remapping *remapping, const char *path)
{
    AUTO(file) file = {0};
    struct lines lines;
    TRY(file_load(&file, path));
    TRY(error_context(lines_open(&lines, file.contents), "%s", path));
    for (struct span line; lines_next_content(&lines, &line);)
        TRY(error_context(add_line(remapping, line), "%s: line %zu", path, lines.number));
    return NULL;
}

const struct symbol *remapping_find(const struct remapping *remapping, uint64_t md5)
{
    size_t index;
    return map_find(&remapping->by_old_md5, md5, &index) ? &remapping->new_names.items[index]
                                                         : NULL;
}

void remapping_destroy(struct remapping *remapping)
{
    vector_destroy(&remapping->new_names);
    map_destroy(&remapping->by_old_md5);
    arena_destroy(&remapping->arena);
}
