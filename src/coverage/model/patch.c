#include "coverage/model/patch.h"

#include "base/hash.h"

struct error *patch_add_file(struct patch *patch, struct span old_path, struct span new_path)
{
    const struct patched_file file = {.old_path = arena_copy_span(&patch->paths, old_path),
                                      .new_path = arena_copy_span(&patch->paths, new_path)};
    TRY_ALLOC(file.old_path.data && file.new_path.data && vector_push(&patch->files, file));
    if (new_path.size)
        TRY_ALLOC(map_add(&patch->by_new_path, hash_span(new_path), patch->files.count - 1));
    return NULL;
}

struct error *patch_add_new_file(struct patch *patch, struct span path)
{
    TRY(patch_add_file(patch, SPAN(""), path));
    struct patched_file *const file = &patch->files.items[patch->files.count - 1];
    TRY_ALLOC(vector_push(&file->hunks, (struct hunk){1, 0, 1, INT32_MAX}));
    return NULL;
}

const struct patched_file *patch_find(const struct patch *patch, struct span new_path)
{
    struct map_search search = map_search(&patch->by_new_path, hash_span(new_path));
    for (size_t i; map_next(&search, &i);)
        if (span_equal(patch->files.items[i].new_path, new_path))
            return &patch->files.items[i];
    return NULL;
}

uint32_t patched_file_follow(const struct patched_file *file, uint32_t old_line)
{
    size_t low = 0, high = file->hunks.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (file->hunks.items[middle].old_first <= old_line)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return old_line;
    const struct hunk *const hunk = &file->hunks.items[low - 1];
    const uint32_t old_end = hunk->old_first + hunk->old_count;
    return old_line < old_end ? 0 : hunk->new_first + hunk->new_count + (old_line - old_end);
}

struct error *patched_file_new_lines(const struct patched_file *file, struct line_set *lines)
{
    vector_for_each(hunk, &file->hunks)
        if (hunk->new_count)
            TRY_ALLOC(
                line_set_append(lines, hunk->new_first, hunk->new_first + hunk->new_count - 1));
    return NULL;
}

void patch_destroy(struct patch *patch)
{
    vector_for_each(file, &patch->files)
        vector_destroy(&file->hunks);
    vector_destroy(&patch->files);
    map_destroy(&patch->by_new_path);
    arena_destroy(&patch->paths);
}
