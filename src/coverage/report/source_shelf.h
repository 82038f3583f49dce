/* The sources that listings show macros from, loaded on first use and shared between threads. */
#pragma once

#include "base/warn.h"
#include "coverage/codec/source_text.h"
#include "coverage/model/coverage.h"

#include <pthread.h>

/* Zeroed, it is empty. */
struct source_shelf {
    pthread_mutex_t lock;
    VECTOR(struct source_text *) texts; /* NULL for one that cannot be read */
    struct map texts_by_file;
    VECTOR(struct error *) problems;
};

/* `*text` is NULL if the source cannot be read, which is noted as a problem. */
MUST_CHECK struct error *source_shelf_get(struct source_shelf *shelf,
                                          const struct covered_file *file,
                                          const struct source_text **text);

/* Loads a source that only the caller needs. `*is_loaded` is false after a problem. */
MUST_CHECK struct error *source_shelf_load(struct source_shelf *shelf,
                                           const struct covered_file *file,
                                           struct source_text *text, bool *is_loaded);

/* Keeps `problem` for later, and takes it over. It passes only a lack of memory back. */
MUST_CHECK struct error *source_shelf_note(struct source_shelf *shelf, struct error *problem);

/* Gives each problem once, in an order that does not depend on the threads. */
void source_shelf_warn(struct source_shelf *shelf, const struct warnings *warnings);

void source_shelf_destroy(struct source_shelf *shelf);
