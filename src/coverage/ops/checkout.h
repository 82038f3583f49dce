/* Recognizes paths that were recorded in another checkout of the project. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Whether the project has the file `relative`, and it can be the one that was `recorded`. */
typedef bool project_has_file(void *context, struct span recorded, struct span relative);

/*
 * Finds the folder below which most of `paths` are files of the project. `*folder` ends in a slash,
 * and is empty if there is no such folder, or if two are equally likely.
 */
MUST_CHECK struct error *checkout_find(const struct span *paths, size_t count,
                                       project_has_file *has_file, void *context,
                                       struct span *folder);
