/* Reads the mappings of objects, archives and .covmapping files. */
#pragma once

#include "base/buffer.h"
#include "base/warn.h"
#include "coverage/model/coverage.h"

struct coverage_input {
    const char *path;
    const char *architecture; /* the slice of a universal file, or NULL */
};

struct coverage_load_options {
    const char *compilation_dir; /* in place of the recorded one, or NULL */
    struct name_cache *names;    /* NULL, or one that knows the names and outlives the coverage */

    /*
     * May be NULL. It is given the paths of each input in `path`, on the calling thread, and may
     * change them. Functions that are then equal are one. If it returns false the file is dropped,
     * and functions that lie only in dropped files are not decoded.
     */
    bool (*rename)(void *context, size_t input, struct buffer *path);
    void *context;
};

/*
 * Call it once. An input without mappings adds no object. One that is missing or unreadable is an
 * error, while a bad record or archive member is named in a warning and left out.
 */
MUST_CHECK struct error *coverage_load(struct coverage *coverage,
                                       const struct coverage_input *inputs, size_t input_count,
                                       const struct coverage_load_options *options,
                                       const struct warnings *warnings);
