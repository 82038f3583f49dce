#include "coverage/model/coverage.h"

#include "base/hash.h"

void coverage_destroy(struct coverage *coverage)
{
    vector_for_each(object, &coverage->objects)
        vector_destroy(&object->records);
    vector_for_each(file, &coverage->all_files)
        vector_destroy(&(*file)->instantiations);
    vector_destroy(&coverage->objects);
    vector_destroy(&coverage->records);
    vector_destroy(&coverage->instantiations);
    vector_destroy(&coverage->files);
    vector_destroy(&coverage->mismatched);
    vector_destroy(&coverage->all_files);
    map_destroy(&coverage->files_by_path);
    arena_destroy(&coverage->arena);
}

struct covered_file *coverage_find_file(const struct coverage *coverage, struct span path)
{
    struct map_search search = map_search(&coverage->files_by_path, hash_span(path));
    for (size_t i; map_next(&search, &i);)
        if (span_equal(coverage->all_files.items[i]->path, path))
            return coverage->all_files.items[i];
    return NULL;
}

struct covered_file *coverage_intern_file(struct coverage *coverage, struct span path)
{
    struct covered_file *file = coverage_find_file(coverage, path);
    if (file)
        return file;
    file = arena_new(&coverage->arena, struct covered_file, 1);
    path = arena_copy_span(&coverage->arena, path);
    if (!file || !path.data || !vector_push(&coverage->all_files, file) ||
        !map_add(&coverage->files_by_path, hash_span(path), coverage->all_files.count - 1))
        return NULL;
    file->path = path;
    file->local_path = path.data;
    return file;
}

static int by_file_path(const void *left, const void *right)
{
    return span_compare((*(struct covered_file *const *)left)->path,
                        (*(struct covered_file *const *)right)->path);
}

void covered_files_sort(struct covered_file_list *files)
{
    vector_sort(files, by_file_path);
}

const struct test_vectors *decision_vectors(const struct instantiation *function,
                                            const struct decision *decision)
{
    static const struct test_vectors none;
    return function->vectors ? &function->vectors[decision - function->mapping->decisions] : &none;
}
