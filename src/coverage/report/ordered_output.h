/*
 * Output whose parts are made on several threads and written in order. The part whose turn it is
 * goes straight out, and the others wait once they are large, so memory stays small however much
 * is written.
 */
#pragma once

#include "base/file.h"
#include "coverage/ops/view.h"

/* What a thread works with. It keeps its memory from part to part. */
struct output_part {
    struct buffer text;
    struct view view;

    struct ordered_output *output;
    size_t index;
};

/* Appends part `index` to `part->text`, and calls output_part_drain() now and then. */
typedef struct error *part_writer(void *context, size_t index, struct output_part *part);

/* Replaces `path` by the parts 0 to `count` - 1. `threads` is 0 for one on each CPU. */
MUST_CHECK struct error *ordered_output_write(const char *path, size_t count, unsigned threads,
                                              part_writer *write, void *context);

/* For the function below. */
MUST_CHECK struct error *output_part_flush(struct output_part *part);

/* It may empty `part->text`. It fails once the output cannot be written. */
MUST_CHECK static inline struct error *output_part_drain(struct output_part *part)
{
    return part->text.size >= 128 * 1024 ? output_part_flush(part) : NULL;
}

/* Appends text, which is not copied if it is long and the part has its turn. */
MUST_CHECK struct error *output_part_append(struct output_part *part, struct span text);

/* Waits until all earlier parts are written. Until it ends, the part may use what they did. */
void output_part_await_turn(struct output_part *part);
