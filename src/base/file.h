/* Whole files in, whole files out. The path "-" is standard input or output. */
#pragma once

#include "base/buffer.h"

struct file {
    struct span contents;
    bool mapped;
    struct buffer copy; /* holds the contents of a pipe or a small file */
};

/*
 * Makes the contents of `path` readable. `file` is zeroed or holds an earlier file, whose memory
 * it reuses. Errors name the path.
 */
MUST_CHECK struct error *file_load(struct file *file, const char *path);

/* The same for a descriptor, which stays open. `path` is for messages. */
MUST_CHECK struct error *file_load_descriptor(struct file *file, int descriptor, const char *path);

void file_destroy(struct file *file);

/*
 * Gives `path` new contents in one step: whatever fails, and wherever the process is killed, the
 * path holds either all of the old or all of the new. Devices and pipes are simply written to.
 */
MUST_CHECK struct error *file_replace(const char *path, struct span contents);

/* Ends a writer's work: buffer_check(), then file_replace(). */
MUST_CHECK struct error *file_replace_with_buffer(const char *path, const struct buffer *buffer);
