#include "jobs/heap/read.h"

static struct error *add_path(struct heap_loader *loader, const char *path)
{
    AUTO(file) file = {0};
    TRY(file_load(&file, path));
    if (!file.contents.size)
        warning(loader->options.warnings, "%s: empty file; was its process killed?", path);
    return heap_loader_add_file(loader, &file, path, 1);
}

struct error *heap_read_inputs(const struct inputs *inputs, const struct heap_load_options *options,
                               size_t *skipped, struct heap_profile *profile)
{
    AUTO(heap_loader) loader = {0};
    TRY(heap_loader_begin(&loader, options));
    vector_for_each(input, &inputs->files) {
        struct error *const error = add_path(&loader, input->path);
        if (!error)
            continue;
        if (!skipped || error->code == ERROR_NO_MEMORY || error->code == ERROR_CONFLICT ||
            ++*skipped == inputs->files.count)
            return error;
        warning(options->warnings, "%s; it is left out", error->message);
        error_free(error);
    }
    TRY(heap_loader_finish(&loader, profile));
    return profile->origin.runs ? NULL : heap_file_is_empty(inputs->files.items[0].path);
}
