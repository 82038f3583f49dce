/*
 * An object's coverage data, split into its parts but not yet decoded. Each translation unit has a
 * header with a table of its files. Each function has a record, which refers to such a table.
 */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "object/object_file.h"

struct coverage_sections {
    struct span headers, records, names;
    uint64_t names_address;
    unsigned pointer_size;
    bool big_endian;
};

/* `headers` is empty if the object was not compiled for coverage. */
MUST_CHECK struct error *coverage_sections_of_object(struct object_file *object,
                                                     struct coverage_sections *sections);

/* LLVM's .covmapping files hold these sections and nothing else. */
bool is_covmapping(struct span start);
MUST_CHECK struct error *coverage_sections_of_covmapping(struct span contents,
                                                         struct coverage_sections *sections);

struct stored_record {
    uint64_t name_md5, hash;
    struct span mapping;
    uint32_t first_path, path_count; /* its file table; no paths if there is no such table */
};

struct stored_coverage {
    VECTOR(struct span) paths; /* of all tables, joined to their compilation directories */
    VECTOR(struct stored_record) records;
    VECTOR(struct span) plain_names; /* version 1 has no MD5s: the name of each record */
    struct error *damage;            /* what made the rest of the sections unreadable, or NULL */
    struct arena arena;
};

/* How a relative path is joined to its compilation directory. */
struct path_joining {
    const char *compilation_dir; /* in place of the recorded one, or NULL */
    bool keeps_dots;             /* `.` and `..` stay, as in llvm-cov 14 */
};

/*
 * Fills the zeroed `stored`, which refers to the sections. It fails only for lack of memory: damage
 * leaves the records before it.
 */
MUST_CHECK struct error *stored_coverage_read(struct stored_coverage *stored,
                                              const struct coverage_sections *sections,
                                              struct path_joining joining);

void stored_coverage_destroy(struct stored_coverage *stored);
