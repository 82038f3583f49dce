#include "jobs/merge/salvage_queue.h"

#include "base/file.h"
#include "base/lock.h"
#include "count/ops/salvage.h"

#include <sys/stat.h>

struct cut_input {
    const struct input *input;
    struct error *error;
    size_t size;
    struct buffer piped; /* the contents, if they cannot be read a second time */
};

static bool can_be_read_again(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

struct error *salvage_queue_offer(struct salvage_queue *queue, const struct input *input,
                                  struct span contents, struct error *error)
{
    if (!salvage_applies(error, contents))
        return error;
    struct error *const shrunk = file_check_size(input->file, input->path);
    if (shrunk) {
        error_free(error);
        return shrunk;
    }
    if (!queue->enabled)
        return error->note ? error : error_note(error, "%s takes what is intact", queue->way_out);
    HOLD_LOCK(&queue->lock);
    if (!vector_push(&queue->inputs, (struct cut_input){input, error, contents.size, {0}})) {
        error_free(error);
        return &error_no_memory;
    }
    struct buffer *const piped = &queue->inputs.items[queue->inputs.count - 1].piped;
    if (!can_be_read_again(input->path))
        buffer_span(piped, contents);
    return buffer_check(piped);
}

/* The longest go first, since they may have names that the others lack. */
static int compare_cuts(const void *left, const void *right)
{
    const struct cut_input *const a = left, *const b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->input, b->input);
}

static struct error *reread(const struct cut_input *cut, struct merger *merger,
                            struct salvage *salvage)
{
    AUTO(file) file = {.contents = buffer_contents(&cut->piped), .may_shrink = true};
    if (file.contents.size == 0)
        TRY(file_load(&file, cut->input->path));
    struct error *const error =
        salvage_add(merger, file.contents, cut->input->weight, cut->input->path, salvage);
    struct error *const shrunk = file_check_size(&file, cut->input->path);
    if (!shrunk)
        return error;
    error_free(error);
    if (shrunk->code != ERROR_NO_MEMORY)
        shrunk->code = ERROR_CONFLICT; /* part of it may be in the sum, so skipping is no way out */
    return shrunk;
}

static struct error *take_up(const struct cut_input *cut, struct merger *merger,
                             const struct reading_options *options, size_t *useful)
{
    struct salvage salvage = {0};
    struct error *const error = reread(cut, merger, &salvage);
    if (error && (options->failure_mode == FAIL_IF_ANY || error->code == ERROR_NO_MEMORY ||
                  error->code == ERROR_CONFLICT))
        return error;
    warning_bad_input(options->warnings, cut->error, false);
    if (error)
        warning_bad_input(options->warnings, error, false);
    error_free(error);
    *useful += salvage.whole_profiles || salvage.functions;
    AUTO(buffer) text = {0};
    salvage_describe(&salvage, &text);
    TRY(buffer_check(&text));
    warning_note(options->warnings, "%s: %.*s", cut->input->path,
                 SPAN_ARGS(buffer_contents(&text)));
    return NULL;
}

struct error *salvage_queue_finish(struct salvage_queue *queue, struct merger *merger,
                                   const struct inputs *inputs,
                                   const struct reading_options *options)
{
    size_t useful = 0;
    vector_for_each(input, &inputs->files)
        useful += !input->error && !input->empty;
    useful -= queue->inputs.count;
    vector_sort(&queue->inputs, compare_cuts);
    vector_for_each(cut, &queue->inputs)
        TRY(take_up(cut, merger, options, &useful));
    if (queue->inputs.count && !useful && options->failure_mode != FAIL_NEVER)
        return error_new(ERROR_TRUNCATED, "no profile can be merged: nothing is left to salvage");
    return NULL;
}

void salvage_queue_destroy(struct salvage_queue *queue)
{
    vector_for_each(cut, &queue->inputs) {
        error_free(cut->error);
        buffer_destroy(&cut->piped);
    }
    vector_destroy(&queue->inputs);
}
