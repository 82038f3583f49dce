#include "common/inputs.h"

#include "base/folder.h"
#include "base/lines.h"
#include "base/lock.h"
#include "base/parallel.h"
#include "common/file_settled.h"

#include <unistd.h>

struct folder_listing {
    struct inputs *inputs;
    uint64_t weight;
};

static struct error *add_listed_file(void *context, const char *path)
{
    const struct folder_listing *const listing = context;
    const struct input input = {
        .path = arena_copy_span(&listing->inputs->paths, span_of(path)).data,
        .weight = listing->weight,
    };
    TRY_ALLOC(input.path && vector_push(&listing->inputs->files, input));
    return NULL;
}

struct error *inputs_add(struct inputs *inputs, struct span path, uint64_t weight)
{
    const struct input input = {.path = arena_copy_span(&inputs->paths, path).data,
                                .weight = weight};
    TRY_ALLOC(input.path);
    if (is_folder(input.path))
        return folder_walk(input.path, add_listed_file, &(struct folder_listing){inputs, weight});
    TRY_ALLOC(vector_push(&inputs->files, input));
    return NULL;
}

struct error *inputs_add_weighted(struct inputs *inputs, struct span entry)
{
    struct span path = entry, number;
    uint64_t weight;
    if (!span_cut(&path, ',', &number) || !span_to_u64(span_trim(number), 10, &weight) ||
        weight == 0 || span_trim(path).size == 0)
        return error_new(ERROR_USAGE,
                         "expected WEIGHT,FILE with a weight that is a positive integer, but "
                         "found '%.*s'",
                         SPAN_ARGS(entry));
    return inputs_add(inputs, span_trim(path), weight);
}

/* A comma may also be part of a path. */
static bool has_weight(struct span line)
{
    struct span first;
    if (!span_cut(&line, ',', &first))
        return false;
    for (size_t i = 0; i < first.size; i++)
        if (!strchr("0123456789+-. \t", first.data[i]))
            return false;
    return true;
}

struct error *inputs_add_list(struct inputs *inputs, const char *list)
{
    AUTO(file) file = {0};
    struct lines lines;
    TRY(file_load(&file, list));
    TRY(error_context(lines_open(&lines, file.contents), "%s", list));
    for (struct span line; lines_next_content(&lines, &line);)
        TRY(error_context(has_weight(line) ? inputs_add_weighted(inputs, line)
                                           : inputs_add(inputs, line, 1),
                          "%s: line %zu", list, lines.number));
    return NULL;
}

struct reading {
    struct inputs *inputs;
    const struct input_reader *reader;
    struct file *files; /* one for each worker */
    pthread_mutex_t progress_lock;
    size_t done;
};

static struct error *read_input(const struct input_reader *reader, struct input *input,
                                struct file *file)
{
    struct error *const error = file_load_settled(file, input->path);
    if (error) {
        input->missing = access(input->path, F_OK) != 0;
        return error;
    }
    input->file = file;
    input->empty = file->contents.size == 0;
    return input->empty ? NULL : reader->read(reader->context, input, file->contents);
}

static struct error *read_task(void *context, size_t index, unsigned worker)
{
    struct reading *const reading = context;
    const struct input_reader *const reader = reading->reader;
    struct input *const input = &reading->inputs->files.items[index];
    input->error = read_input(reader, input, &reading->files[worker]);
    if (input->error &&
        (input->error->code == ERROR_CONFLICT || input->error->code == ERROR_NO_MEMORY))
        return TAKE(input->error);
    if (reader->progress) {
        HOLD_LOCK(&reading->progress_lock);
        reader->progress(reader->progress_context, ++reading->done, reading->inputs->files.count);
    }
    return NULL;
}

struct error *inputs_read(struct inputs *inputs, const struct input_reader *reader)
{
    const unsigned width = parallel_width(reader->threads, inputs->files.count);
    AUTO_FREE struct file *files = calloc(width, sizeof(*files));
    TRY_ALLOC(files);
    struct reading reading = {inputs, reader, files, PTHREAD_MUTEX_INITIALIZER, 0};
    struct error *const error = parallel_for(inputs->files.count, width, read_task, &reading);
    for (unsigned i = 0; i < width; i++)
        file_destroy(&files[i]);
    return error;
}

void inputs_destroy(struct inputs *inputs)
{
    vector_for_each(input, &inputs->files)
        error_free(input->error);
    vector_destroy(&inputs->files);
    arena_destroy(&inputs->paths);
}
