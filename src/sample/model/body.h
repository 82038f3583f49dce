/*
 * The samples of one function, or of one inlined copy of it: a tree whose branches are the callees
 * that were inlined into it.
 *
 * Whoever builds a body appends to its lists in any order, repeats and all. Normalizing then sorts
 * them and adds the repeats up. Everything that only reads a body expects a normalized one.
 */
#pragma once

#include "base/buffer.h"
#include "sample/model/names.h"

/* For inlined callees, and for the frames of a context. It bounds every recursion over a body. */
enum {
    SAMPLE_DEPTH_LIMIT = 1000
};

/* The refusal past SAMPLE_DEPTH_LIMIT. `what` is a plural. */
MUST_CHECK NEVER_NULL struct error *sample_too_deep(const char *what);

/* A location is a line offset and a discriminator in one number, which sorts as the pair does. */
static inline uint64_t sample_location(uint32_t line, uint32_t discriminator)
{
    return (uint64_t)line << 32 | discriminator;
}

static inline uint32_t sample_line(uint64_t location)
{
    return (uint32_t)(location >> 32);
}

static inline uint32_t sample_discriminator(uint64_t location)
{
    return (uint32_t)location;
}

/* "12", or "12.3" with a discriminator. */
void sample_print_location(struct buffer *out, uint64_t location);

/* "name:count" */
void sample_print_count(struct buffer *out, const struct sample_name *name, uint64_t count);

struct sample_entry {
    uint64_t location;
    const struct sample_name *name;
    union {
        uint64_t count;
        struct sample_body *callee;
    };
};

/* The order of a list: by location, then name. */
static inline int sample_entry_compare(const void *left, const void *right)
{
    const struct sample_entry *const a = left, *const b = right;
    if (a->location != b->location)
        return a->location < b->location ? -1 : 1;
    return sample_name_compare(a->name, b->name);
}

/* For entries that are not in a body. */
struct sample_entries VECTOR_OF(struct sample_entry);

/* vector_for_each() works on it. */
struct sample_list {
    struct sample_entry *items; /* in an arena */
    uint32_t count;
    uint32_t capacity;
    uint32_t sorted; /* this many at the start are known to be in order, without repeats */
};

struct sample_body {
    uint64_t total;    /* as stated: it need not be the sum of the parts */
    uint64_t head;     /* calls of the function; 0 in a callee that was read as one */
    uint64_t checksum; /* of the control flow that pseudo probes refer to; 0 if there is none */
    uint32_t attributes;
    bool saturated;
    struct sample_list lines; /* at each location the samples, without a name, then call targets */
    struct sample_list vtables;
    struct sample_list callees;
};

MUST_CHECK struct error *sample_list_reserve(struct sample_list *list, size_t more,
                                             struct arena *arena);
MUST_CHECK struct error *sample_list_append(struct sample_list *list,
                                            const struct sample_entry *entries, size_t count,
                                            struct arena *arena);

/* Appends an empty callee. */
MUST_CHECK struct error *sample_list_append_callee(struct sample_list *list, uint64_t location,
                                                   const struct sample_name *name,
                                                   struct arena *arena,
                                                   struct sample_body **callee);

/* In a normalized list. NULL if there is none. */
struct sample_entry *sample_list_find(const struct sample_list *list, uint64_t location,
                                      const struct sample_name *name);

/* The part of a normalized list that lies at one location. */
struct sample_list sample_list_at(const struct sample_list *list, uint64_t location);

/* The entries from `first` on that share its location. */
static inline struct sample_list sample_list_run(const struct sample_list *list, size_t first)
{
    struct sample_list run = {.items = list->items + first, .count = 1};
    while (first + run.count < list->count && run.items[run.count].location == run.items->location)
        run.count++;
    return run;
}

/* `run` is a struct sample_list: the entries of each location in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `run` is a declarator */
#define sample_for_each_location(run, list)         \
    for (struct sample_list run = {0}, done_ = {0}; \
         done_.count < (list)->count &&             \
         (run = sample_list_run(list, done_.count), done_.count += run.count);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Fills `targets` with the call targets in one location's run of lines, the hottest first. */
MUST_CHECK struct error *sample_rank_targets(struct sample_list run,
                                             struct sample_entries *targets);

/* How many locations have samples of their own. */
size_t sample_body_line_count(const struct sample_body *body);

/* How often the body was entered, going by its first location. */
uint64_t sample_body_entry_estimate(const struct sample_body *body);

/* Over the lines of a body and of all its callees. */
struct sample_statistics {
    uint64_t sum;
    uint64_t max;
    uint64_t hot_lines; /* those that reach `hot_count` */
};

struct sample_statistics sample_body_statistics(const struct sample_body *body, uint64_t hot_count);
