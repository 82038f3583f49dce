/*
 * Tells which lines a profile ran, for very many profiles. The index knows which lines each count
 * of each function stands for, so a profile costs only the evaluation of the functions that ran.
 */
#pragma once

#include "count/model/profile.h"
#include "coverage/model/coverage.h"

struct line_index {
    const struct coverage *coverage;
    struct indexed_record *records; /* one for each of the coverage's */
    struct map records_by_key;      /* by name and hash */
    struct map held_namesakes;      /* which objects hold the records that share a key */
    struct arena arena;
};

/* For a finished coverage. Excluded lines are in the index like any others. */
MUST_CHECK struct error *line_index_build(struct line_index *index,
                                          const struct coverage *coverage);

void line_index_destroy(struct line_index *index);

struct ran_lines {
    uint32_t file; /* its place in the coverage's `files` */
    uint32_t first, last;
};

struct ran_lines_vector VECTOR_OF(struct ran_lines);

/*
 * Replaces `lines` by those that `profile` ran, in order and joined where they touch. `object` is
 * the place of the object that wrote it, or SIZE_MAX for any. Threads may share the index.
 */
MUST_CHECK struct error *line_index_query(const struct line_index *index,
                                          const struct profile *profile, size_t object,
                                          struct ran_lines_vector *lines);
