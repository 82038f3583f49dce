/* Whole files in, whole files out. The path "-" is standard input or output. */
#pragma once

#include "base/buffer.h"

/* How the name of an output starts while it is being written. */
#define TEMPORARY_FILE_PREFIX ".profmill-"

struct file {
    struct span contents;
    bool mapped;
    struct buffer copy; /* holds the contents of a pipe or a small file */

    /*
     * Set it before loading a file that another process may truncate, and call file_check_size()
     * after reading it. Such a file is mapped only under a guard, and otherwise copied.
     */
    bool may_shrink;
    struct mapping_guard *guard;
    int descriptor; /* open while there is a guard */
};

/*
 * Makes the contents of `path` readable. `file` is zeroed or holds an earlier file, whose memory
 * it reuses. Errors name the path.
 */
MUST_CHECK struct error *file_load(struct file *file, const char *path);

/* The same for a descriptor, which stays open. `path` is for messages. */
MUST_CHECK struct error *file_load_descriptor(struct file *file, int descriptor, const char *path);

/* Fails if the file has shrunk since it was loaded, so that what was read cannot be trusted. */
MUST_CHECK struct error *file_check_size(const struct file *file, const char *path);

/* Lets go of the memory behind a part of the contents that has been read. It stays readable. */
void file_release(const struct file *file, struct span part);

void file_destroy(struct file *file);

/*
 * Gives `path` new contents in one step: whatever fails, and wherever the process is killed, the
 * path holds either all of the old or all of the new. Devices and pipes are simply written to,
 * and so is a writable file that cannot be replaced. A write-protected file is refused.
 */
MUST_CHECK struct error *file_replace(const char *path, struct span contents);

/* Ends a writer's work: buffer_check(), then file_replace(). */
MUST_CHECK struct error *file_replace_with_buffer(const char *path, const struct buffer *buffer);

/* For output too large to hold: append to `buffer`, and call file_stream_drain() now and then. */
struct file_stream {
    struct buffer buffer;
    int descriptor;
    int failure; /* an errno value */
};

void file_stream_flush(struct file_stream *stream);

/* Returns false once writing has failed, so that the producer can stop early. */
static inline bool file_stream_drain(struct file_stream *stream)
{
    if (stream->buffer.size >= 64 * 1024)
        file_stream_flush(stream);
    return !stream->failure;
}

typedef void file_producer(void *context, struct file_stream *stream);

/* file_replace() with whatever `produce` appends. */
MUST_CHECK struct error *file_replace_with_stream(const char *path, file_producer *produce,
                                                  void *context);
