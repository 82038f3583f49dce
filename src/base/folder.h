#pragma once

#include "base/error.h"

#include <stdbool.h>

bool is_folder(const char *path);

/* Whether both paths lead to one regular file. */
bool is_same_file(const char *a, const char *b);

/* Whether two outputs, which need not exist yet, would land on each other. */
bool is_same_destination(const char *a, const char *b);

/* For a command whose output is no profile, and so must not take the place of one. */
MUST_CHECK struct error *check_spares_input(const char *output, const char *input);

/* For an output that is written only after long work: a slip in its path should show before. */
MUST_CHECK struct error *check_writable(const char *path);

/* `path` is valid only during the call. */
typedef struct error *file_visitor(void *context, const char *path);

/*
 * Visits every regular file in and below `folder`, in the order of their names, and stops at the
 * first error. It follows symbolic links, except round in a circle.
 */
MUST_CHECK struct error *folder_walk(const char *folder, file_visitor *visit, void *context);

/* Makes a folder for this user alone in $TMPDIR or /tmp. The caller frees its absolute path. */
MUST_CHECK struct error *folder_make_temporary(const char *name, char **path);

/* Deletes a folder with all that is in it, as far as it can. It follows no symbolic link. */
void folder_remove(const char *path);

/* Makes the folders that lead to the file `path`, where they are missing. Threads may race. */
MUST_CHECK struct error *folder_make_parents(const char *path);
