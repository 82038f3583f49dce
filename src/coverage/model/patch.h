/* How the files of a project differ from an earlier revision. A zeroed patch changes nothing. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "coverage/model/line_set.h"

/* Lines that were replaced. A side without lines starts at the line that follows the change. */
struct hunk {
    uint32_t old_first, old_count;
    uint32_t new_first, new_count;
};

struct patched_file {
    struct span old_path; /* empty for a new file */
    struct span new_path; /* empty for a deleted one */
    VECTOR(struct hunk) hunks;
};

struct patch {
    VECTOR(struct patched_file) files;
    struct map by_new_path;
    struct arena paths;
};

/* Appends a file without hunks, and copies its paths. */
MUST_CHECK struct error *patch_add_file(struct patch *patch, struct span old_path,
                                        struct span new_path);

/* Appends a file that is new in every line. */
MUST_CHECK struct error *patch_add_new_file(struct patch *patch, struct span path);

/* NULL if the patch leaves that file alone. */
const struct patched_file *patch_find(const struct patch *patch, struct span new_path);

/* Where an old line stands now, or 0 if it was changed or removed. */
uint32_t patched_file_follow(const struct patched_file *file, uint32_t old_line);

/* Fills an empty set with the lines that were added or changed. */
MUST_CHECK struct error *patched_file_new_lines(const struct patched_file *file,
                                                struct line_set *lines);

void patch_destroy(struct patch *patch);
