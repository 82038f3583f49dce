#include "common/inputs.h"

#include "base/folder.h"
#include "base/hash.h"
#include "base/lines.h"
#include "base/lock.h"
#include "base/mapping_guard.h"
#include "base/parallel.h"
#include "common/profile_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct folder_listing {
    struct inputs *inputs;
    uint64_t weight;
    struct stat output; /* zeroed if there is none yet */
};

static struct input *find_file(const struct inputs *inputs, const struct stat *file)
{
    struct map_search search = map_search(&inputs->by_identity, file->st_ino);
    for (size_t i; map_next(&search, &i);)
        if (inputs->files.items[i].device == file->st_dev)
            return &inputs->files.items[i];
    return NULL;
}

/* `file` is NULL unless it is a file that is new to the list. */
static struct error *append(struct inputs *inputs, struct input input, const struct stat *file)
{
    input.device = file ? file->st_dev : 0;
    TRY_ALLOC(input.path && vector_push(&inputs->files, input));
    TRY_ALLOC(!file || map_add(&inputs->by_identity, file->st_ino, inputs->files.count - 1));
    return NULL;
}

/* The runtime adds ".unusable-N" to the name of a pool that it cannot add to. */
static bool was_set_aside(const char *name)
{
    static const char mark[] = ".unusable-";
    const char *const suffix = strrchr(name, '.');
    uint64_t number;
    return suffix && span_starts_with(span_of(suffix), span_of(mark)) &&
           span_to_u64(span_of(suffix + strlen(mark)), 10, &number);
}

static struct error *add_found_file(void *context, const char *path)
{
    const struct folder_listing *const listing = context;
    struct inputs *const inputs = listing->inputs;
    const struct warnings *const warnings = inputs->warnings ?: &(struct warnings){0};
    if (span_starts_with(span_of(basename(path)), SPAN(TEMPORARY_FILE_PREFIX)))
        return NULL;
    if (was_set_aside(basename(path))) {
        warning_note(warnings,
                     "passed over %s, which its program set aside as unusable; "
                     "'profmill check' of that file says why",
                     path);
        return NULL;
    }
    struct stat file;
    if (stat(path, &file) != 0)
        return error_system(errno, "%s", path);
    struct input *const known = find_file(inputs, &file);
    if (known) {
        if (known->was_found) /* the larger weight, so that the order makes no difference */
            known->weight = MAX(known->weight, listing->weight);
        return NULL;
    }
    if (file.st_dev == listing->output.st_dev && file.st_ino == listing->output.st_ino) {
        inputs->passed_output = file;
        return NULL;
    }
    const struct input input = {.path = arena_copy_span(&inputs->paths, span_of(path)).data,
                                .weight = listing->weight,
                                .was_found = true};
    return append(inputs, input, &file);
}

static struct error *walk_folder(struct inputs *inputs, const char *path, uint64_t weight)
{
    struct folder_listing listing = {.inputs = inputs, .weight = weight};
    if (inputs->output && strcmp(inputs->output, "-") == 0)
        fstat(STDOUT_FILENO, &listing.output);
    else if (inputs->output)
        stat(inputs->output, &listing.output);
    return folder_walk(path, add_found_file, &listing);
}

/* A folder that is named again in the same words is meant again, as a file is. */
static struct error *add_folder(struct inputs *inputs, const char *path, uint64_t weight)
{
    size_t unused;
    if (!map_find(&inputs->folders, hash_span(span_of(path)), &unused)) {
        TRY_ALLOC(map_add(&inputs->folders, hash_span(span_of(path)), 0));
        return walk_folder(inputs, path, weight);
    }
    AUTO(inputs) again = {.output = inputs->output};
    TRY(walk_folder(&again, path, weight));
    arena_absorb(&inputs->paths, &again.paths);
    vector_for_each(input, &again.files)
        TRY(append(inputs, *input, NULL));
    return NULL;
}

struct error *inputs_add(struct inputs *inputs, struct span path, uint64_t weight)
{
    const struct input input = {.path = arena_copy_span(&inputs->paths, path).data,
                                .weight = weight};
    TRY_ALLOC(input.path);
    struct stat file;
    if (stat(input.path, &file) != 0)
        return append(inputs, input, NULL);
    if (S_ISDIR(file.st_mode))
        return add_folder(inputs, input.path, weight);
    struct input *const known = find_file(inputs, &file);
    if (!known || !known->was_found)
        return append(inputs, input, known ? NULL : &file);
    *known = (struct input){.path = input.path, .weight = weight, .device = known->device};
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

void inputs_note_passed_output(const struct inputs *inputs)
{
    if (inputs->passed_output.st_size && !find_file(inputs, &inputs->passed_output))
        warning_note(inputs->warnings,
                     "passed over %s, which is the output; to add to it, "
                     "name it as an input too",
                     inputs->output);
}

struct reading {
    struct inputs *inputs;
    const struct input_reader *reader;
    struct file *files; /* one for each worker */
    pthread_mutex_t progress_lock;
    size_t done;
};

/* A file that shrank may look damaged in any way, so that is the error to give in place of any. */
static struct error *blame_shrinking(const struct input *input, struct error *error)
{
    const struct file *const file = input->file;
    const bool took_zeros = !error && file->guard && mapping_guard_was_hit(file->guard);
    if (!took_zeros && (!error || error->code == ERROR_NO_MEMORY || error->code == ERROR_CONFLICT))
        return error;
    struct error *const shrunk = file_check_size(file, input->path);
    if (!shrunk)
        return error;
    error_free(error);
    if (took_zeros && shrunk->code != ERROR_NO_MEMORY)
        shrunk->code =
            ERROR_CONFLICT; /* they are in the reader's result, so skipping is no way out */
    return shrunk;
}

static struct error *read_input(const struct input_reader *reader, struct input *input,
                                struct file *file)
{
    file->may_shrink = true;
    struct error *const error = profile_file_load(file, input->path);
    if (error) {
        input->missing = access(input->path, F_OK) != 0;
        return error;
    }
    input->file = file;
    input->empty = file->contents.size == 0;
    if (input->empty)
        return NULL;
    return blame_shrinking(input, reader->read(reader->context, input, file->contents));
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
    map_destroy(&inputs->by_identity);
    map_destroy(&inputs->folders);
}
