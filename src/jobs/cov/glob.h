/* The patterns of --include and --exclude. docs/coverage.md has their rules. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct glob {
    const char *text;    /* as it was given */
    const char *pattern; /* for fnmatch() */
    bool is_bare;        /* it has no slash, and so matches at any depth */
    bool is_outside;     /* it starts with a folder that is not in the project */
    bool is_general;     /* such as `*.h` or `.` */
    bool was_used;
};

/* `root` is the project's real path, and ends in a slash. */
MUST_CHECK struct error *glob_compile(struct glob *glob, const char *text, struct span root,
                                      struct arena *arena);

/* `path` is relative to the root, or absolute if it lies outside. A folder matches all in it. */
bool glob_matches(const struct glob *glob, const char *path);

/* For code that is not the project's own: only from the start, and not by a general pattern. */
bool glob_names(const struct glob *glob, const char *path);
