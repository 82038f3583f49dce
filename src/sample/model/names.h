/*
 * The names of one sample profile, each stored once, so that equal names are equal pointers. A
 * profile may know a function only by the MD5 of its name.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

struct sample_name {
    struct span text; /* ends in a NUL; for a bare MD5, its decimal digits */
    uint64_t key;     /* the bare MD5, or else a table hash of the text */
    uint32_t index;   /* in its table's list */
    bool is_md5;
};

struct sample_name_list VECTOR_OF(const struct sample_name *);

struct sample_names {
    struct sample_name_list list;
    struct map by_key;
    struct arena arena;
};

/* These three add the name unless the table has it. They return NULL when memory runs out. */
const struct sample_name *sample_name_of_text(struct sample_names *names, struct span text);
const struct sample_name *sample_name_of_md5(struct sample_names *names, uint64_t md5);
const struct sample_name *sample_name_import(struct sample_names *names,
                                             const struct sample_name *foreign);

uint64_t sample_name_md5(const struct sample_name *name);

/* NULL comes first, then bare MD5s by value, then text. The names may be from two tables. */
static inline int sample_name_compare(const struct sample_name *a, const struct sample_name *b)
{
    if (a == b)
        return 0;
    if (!a || !b)
        return a ? 1 : -1;
    if (a->is_md5 != b->is_md5)
        return a->is_md5 ? -1 : 1;
    return a->is_md5 ? COMPARE(a->key, b->key) : span_compare(a->text, b->text);
}

void sample_name_list_sort(struct sample_name_list *list);

/* Fills an empty list with all the names, in order. */
MUST_CHECK struct error *sample_names_sorted(const struct sample_names *names,
                                             struct sample_name_list *sorted);

void sample_names_destroy(struct sample_names *names);
