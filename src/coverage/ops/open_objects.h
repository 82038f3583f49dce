/* The objects of a few inputs, open at once, with their coverage data split into its parts. */
#pragma once

#include "base/file.h"
#include "count/codec/name_section.h"
#include "coverage/codec/sections.h"
#include "coverage/ops/load.h"
#include "object/object_list.h"

struct open_object {
    size_t input;
    const char *path;
    struct object_file *file; /* NULL for a .covmapping file */
    struct coverage_sections sections;
    struct stored_coverage stored;

    /* For the caller to set. */
    struct covered_file **files;        /* for each stored path */
    struct record_identity *identities; /* for each stored record */
};

struct open_input {
    struct object_list list;
    struct file covmapping;
};

/* Set the first four members, and leave the rest zeroed. */
struct open_objects {
    struct coverage_rules rules;
    const char *compilation_dir; /* in place of the recorded one, or NULL */
    struct name_cache *names;    /* learns the names of each object that is split */
    const struct warnings *warnings;
    VECTOR(struct open_input) inputs;
    VECTOR(struct open_object) objects; /* those with mappings */
};

/* `index` is the input's place among all. */
MUST_CHECK struct error *open_objects_add(struct open_objects *open,
                                          const struct coverage_input *input, size_t index);

/* Fills each object's `stored`, which also takes any damage. */
MUST_CHECK struct error *open_objects_split(struct open_objects *open, unsigned threads);

/* Leaves it ready for more inputs. */
void open_objects_close(struct open_objects *open);

void open_objects_destroy(struct open_objects *open);
