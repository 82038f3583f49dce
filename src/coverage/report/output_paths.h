/* Where `llvm-cov show -output-dir` puts the listing of each source: coverage/PATH.EXTENSION. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"

/* Those that have been given out, relative to the output folder. */
struct output_paths {
    VECTOR(struct span) given; /* each ends in a NUL */
    struct map by_hash;
    struct arena arena;
};

/*
 * Appends "coverage/" and the recorded path. An object can record any path, so ".." is resolved by
 * the text alone, and dropped where it would lead out. Backslashes separate too, as in llvm-cov.
 */
void output_path_append(struct buffer *out, struct span recorded);

/*
 * Adds the path for one more source to the end of `given`. Where two sources would come to the
 * same, the later one gets a number before its `extension`, such as ".html".
 */
MUST_CHECK struct error *output_paths_add(struct output_paths *paths, struct span recorded,
                                          const char *extension);

bool output_paths_contain(const struct output_paths *paths, struct span path);

void output_paths_destroy(struct output_paths *paths);
