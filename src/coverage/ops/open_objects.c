#include "coverage/ops/open_objects.h"

#include "base/parallel.h"

#include <stdio.h>

static bool starts_as_covmapping(const char *path)
{
    char start[8];
    FILE *const file = fopen(path, "rbe");
    if (!file)
        return false;
    const size_t size = fread(start, 1, sizeof(start), file);
    fclose(file);
    return is_covmapping((struct span){start, size});
}

struct error *open_objects_add(struct open_objects *open, const struct coverage_input *input,
                               size_t index)
{
    TRY_ALLOC(vector_push(&open->inputs, (struct open_input){0}));
    struct open_input *const added = &open->inputs.items[open->inputs.count - 1];
    struct open_object object = {.input = index, .path = input->path};
    if (starts_as_covmapping(input->path)) {
        TRY(file_load(&added->covmapping, input->path));
        TRY(error_context(
            coverage_sections_of_covmapping(added->covmapping.contents, &object.sections), "%s",
            input->path));
        TRY_ALLOC(vector_push(&open->objects, object));
        return NULL;
    }
    TRY(object_list_open(&added->list, input->path, input->architecture, open->warnings));
    const size_t first = open->objects.count;
    vector_for_each(file, &added->list.objects) {
        object.path = file->path;
        object.file = file;
        if (object_file_holds(file, SECTION_COVERAGE_HEADERS)) {
            TRY_ALLOC(vector_push(&open->objects, object));
        } else if (added->list.is_archive && open->rules.as_llvm) {
            warning(open->warnings, "%s has no coverage data, so LLVM's rules leave out all of %s",
                    file->path, input->path);
            open->objects.count = first;
            break;
        }
    }
    return NULL;
}

static struct error *split_sections(const struct open_objects *open, struct open_object *object)
{
    if (object->file)
        TRY(coverage_sections_of_object(object->file, &object->sections));
    struct stored_coverage *const stored = &object->stored;
    const struct path_joining joining = {open->compilation_dir,
                                         .keeps_dots = open->rules.as_llvm &&
                                                       open->rules.release == COVERAGE_RELEASE_14};
    TRY(stored_coverage_read(stored, &object->sections, joining));
    if (!stored->records.count || stored->plain_names.count)
        return NULL;
    if (!object->sections.names.size) {
        stored->records.count = 0;
        return error_new(ERROR_MALFORMED, "it has coverage mappings, but no section of names");
    }
    TRY(name_cache_reserve(open->names, stored->records.count));
    const struct cursor section = {object->sections.names, .is_part = true};
    return name_section_list(section, open->names, NULL);
}

static struct error *split_object(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct open_objects *const open = context;
    struct open_object *const object = &open->objects.items[index];
    struct error *const error = split_sections(open, object);
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    if (object->stored.damage)
        error_free(error);
    else
        object->stored.damage = error;
    return NULL;
}

struct error *open_objects_split(struct open_objects *open, unsigned threads)
{
    const unsigned width = parallel_width(threads, open->objects.count);
    open->names->threads = threads / width;
    return parallel_for(open->objects.count, width, split_object, open);
}

void open_objects_close(struct open_objects *open)
{
    vector_for_each(object, &open->objects)
        stored_coverage_destroy(&object->stored);
    vector_for_each(input, &open->inputs) {
        object_list_destroy(&input->list);
        file_destroy(&input->covmapping);
    }
    open->objects.count = open->inputs.count = 0;
}

void open_objects_destroy(struct open_objects *open)
{
    open_objects_close(open);
    vector_destroy(&open->inputs);
    vector_destroy(&open->objects);
}
