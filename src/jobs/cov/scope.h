/* Decides which source files count, and what a report calls them. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"
#include "base/warn.h"
#include "jobs/cov/glob.h"

struct text_list {
    const char *const *items;
    size_t count;
};

struct scope_options {
    const char *root; /* NULL for the top of the git work tree, or else the current folder */
    struct text_list includes, excludes;
    struct text_list equivalences; /* "FROM,TO" */
};

struct glob_vector VECTOR_OF(struct glob);

struct scope {
    const char *root;        /* a real path */
    struct span root_prefix; /* the same with a slash */
    bool root_is_guess;
    struct glob_vector includes, excludes;
    VECTOR(struct equivalence) equivalences;

    VECTOR(struct recorded_path) paths;
    struct map by_recorded_path;
    VECTOR(struct input_paths) inputs;
    bool failed; /* memory ran out in scope_rename() */
    struct arena arena;
};

/* `scope` is zeroed. The options' strings outlive it. */
MUST_CHECK struct error *scope_open(struct scope *scope, const struct scope_options *options);

/* What a report calls that file, for as long as the scope lives; empty if it does not count. */
MUST_CHECK struct error *scope_place(struct scope *scope, struct span recorded, struct span *shown);

/* The hook of coverage_load(), whose context is the scope. */
bool scope_rename(void *context, size_t input, struct buffer *path);

/*
 * Looks among the inputs that had no file in the project for those that were built in another
 * checkout of it. If `*found`, load the inputs again, and their paths will be the project's.
 */
MUST_CHECK struct error *scope_find_checkouts(struct scope *scope, const struct warnings *warnings,
                                              bool *found);

/* After loading: tells of patterns that matched nothing, and of a root that seems wrong. */
void scope_warn_of_slips(const struct scope *scope, const struct warnings *warnings);

/* The error for a coverage in which no file counts. */
MUST_CHECK NEVER_NULL struct error *scope_explain_nothing(const struct scope *scope);

/* `path` without the root, if it lies there. */
struct span scope_relative(const struct scope *scope, struct span path);

/* Where the file is that a report calls `path`. It lives as long as the scope; NULL without memory.
 */
const char *scope_locate(struct scope *scope, struct span path);

void scope_destroy(struct scope *scope);
