#include "coverage/report/ordered_output.h"

#include "base/lock.h"
#include "base/parallel.h"

#include <errno.h>
#include <stdatomic.h>

enum {
    LARGEST_WAITING_PART = 4 << 20,
    MOST_WAITING_BYTES = 8 << 20,
    SHORTEST_UNCOPIED_TEXT = 16 << 10,
};

/* A part that was finished before its turn. */
struct waiting_part {
    struct buffer text;
    bool is_finished;
};

struct ordered_output {
    part_writer *write;
    void *context;
    size_t count;
    unsigned width;
    struct file_stream *stream; /* belongs to the part whose turn it is */
    struct output_part *parts;  /* one for each thread */
    struct error *error;

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    atomic_size_t turn;
    struct waiting_part *waiting; /* one for each part */
    size_t waiting_size;
};

void output_part_await_turn(struct output_part *part)
{
    struct ordered_output *const output = part->output;
    HOLD_LOCK(&output->lock);
    while (output->turn != part->index)
        pthread_cond_wait(&output->turn_passed, &output->lock);
}

static void write_text(struct file_stream *stream, struct span text)
{
    if (text.size < SHORTEST_UNCOPIED_TEXT) {
        buffer_span(&stream->buffer, text);
        file_stream_drain(stream);
        return;
    }
    file_stream_flush(stream);
    struct file_stream borrowing = {
        {.data = (char *)text.data, .size = text.size}, stream->descriptor, stream->failure};
    file_stream_flush(&borrowing);
    stream->failure = borrowing.failure;
}

/* The part has its turn. */
static struct error *write_part(struct output_part *part, struct span more)
{
    struct file_stream *const stream = part->output->stream;
    TRY(buffer_check(&part->text));
    write_text(stream, buffer_contents(&part->text));
    write_text(stream, more);
    part->text.size = 0;
    return stream->failure ? error_system(stream->failure, "cannot write") : NULL;
}

struct error *output_part_flush(struct output_part *part)
{
    if (part->text.size >= LARGEST_WAITING_PART)
        output_part_await_turn(part);
    return part->output->turn == part->index ? write_part(part, SPAN("")) : NULL;
}

struct error *output_part_append(struct output_part *part, struct span text)
{
    if (text.size >= SHORTEST_UNCOPIED_TEXT && part->output->turn == part->index)
        return write_part(part, text);
    buffer_span(&part->text, text);
    return output_part_drain(part);
}

/* Returns false if the part has to be written by its own thread. */
static bool leave_waiting(struct output_part *part)
{
    struct ordered_output *const output = part->output;
    HOLD_LOCK(&output->lock);
    if (output->turn == part->index || output->waiting_size + part->text.size > MOST_WAITING_BYTES)
        return false;
    struct waiting_part *const waiting = &output->waiting[part->index];
    buffer_span(&waiting->text, buffer_contents(&part->text));
    if (waiting->text.failed || part->text.failed)
        return false;
    waiting->is_finished = true;
    output->waiting_size += TAKE(part->text.size);
    return true;
}

/* Gives the next part its turn. Returns its text if it is finished, and so has no thread. */
static struct buffer *pass_turn(struct ordered_output *output)
{
    HOLD_LOCK(&output->lock);
    const size_t next = ++output->turn;
    if (next == output->count || !output->waiting[next].is_finished) {
        pthread_cond_broadcast(&output->turn_passed);
        return NULL;
    }
    output->waiting_size -= output->waiting[next].text.size;
    return &output->waiting[next].text;
}

static struct error *make_part(void *context, size_t index, unsigned worker)
{
    struct ordered_output *const output = context;
    struct output_part *const part = &output->parts[worker];
    part->output = output;
    part->index = index;
    struct error *error = output->write(output->context, index, part);
    if (!error && leave_waiting(part))
        return NULL;
    output_part_await_turn(part);
    if (!error)
        error = write_part(part, SPAN(""));
    if (error && !output->stream->failure)
        output->stream->failure = ECANCELED;
    for (struct buffer *text; (text = pass_turn(output));) {
        write_text(output->stream, buffer_contents(text));
        buffer_destroy(text);
    }
    return error;
}

static void produce(void *context, struct file_stream *stream)
{
    struct ordered_output *const output = context;
    output->stream = stream;
    output->error = parallel_for(output->count, output->width, make_part, output);
    if (stream->failure != ECANCELED)
        error_free(TAKE(output->error));
}

static void ordered_output_destroy(struct ordered_output *output)
{
    for (size_t i = 0; output->parts && i < output->width; i++) {
        buffer_destroy(&output->parts[i].text);
        view_destroy(&output->parts[i].view);
    }
    for (size_t i = 0; output->waiting && i < output->count; i++)
        buffer_destroy(&output->waiting[i].text);
    free(output->parts);
    free(output->waiting);
}

struct error *ordered_output_write(const char *path, size_t count, unsigned threads,
                                   part_writer *write, void *context)
{
    AUTO(ordered_output) output = {write, context, count, .width = parallel_width(threads, count)};
    TRY_ALLOC(output.parts = calloc(output.width, sizeof(*output.parts)));
    TRY_ALLOC(output.waiting = calloc(count + 1, sizeof(*output.waiting)));
    struct error *const error = file_replace_with_stream(path, produce, &output);
    if (!output.error)
        return error;
    error_free(error);
    return output.error;
}
