/* Lists of counted values, copied out of the module or out of a profile. */
#pragma once

#include "profile/value_data.h"
#include "profile/view.h"

/* Those that return false have run out of memory. A zeroed list is empty and owns nothing. */
bool pmrt_reserve_values(struct value_list *list, size_t capacity);
bool pmrt_copy_values(struct value_list *copy, struct value_list list);
void pmrt_release_values(struct value_list *list);

/* The values that the module has counted so far. */
bool pmrt_collect_values(struct value_list *list, const struct module *module);

/* What was counted between `before` and `now`. */
bool pmrt_subtract_values(struct value_list *difference, struct value_list now,
                          struct value_list before);

/* Where one run had the module's functions and vtables. */
struct placement {
    const struct record *records;
    const struct vtable *vtables;
    uint64_t anchor; /* the address of the names, or 0 if the run may be of another build */
};

static inline struct placement placement_in_memory(const struct module *module)
{
    return (struct placement){record_at(module, 0), (const struct vtable *)module->vtables.start,
                              (uintptr_t)module->names.start};
}

static inline struct placement placement_in_view(const struct view *view, bool same_build)
{
    return (struct placement){view_records(view), view_vtables(view),
                              same_build ? view->header.names_delta : 0};
}

/* The addresses that move by one distance. */
struct shift {
    uint64_t start, size, distance;
};

/*
 * Call targets and vtables are addresses, which change from run to run. A translation replaces
 * those of one run by those of another, and those that mean nothing in the other by 0.
 */
struct translation {
    struct shift shift;
    struct value_list others; /* sorted by `value`, with the result in `count`; release it */
};

/* Prepares the translation of the values in `list`. */
bool pmrt_plan_translation(struct translation *translation, struct value_list list,
                           const struct module *module, struct placement from, struct placement to);
uint64_t pmrt_translate(const struct translation *translation, const struct value_count *item);

/* Does both, in place. */
bool pmrt_translate_values(struct value_list list, const struct module *module,
                           struct placement from, struct placement to);

/*
 * Writes `entry` with `added`, which are all its own, counted in, after `translation` unless that
 * is NULL. A site that would pass 255 values keeps the most frequent. The sink's buffer must be
 * filled to a multiple of 8.
 */
void pmrt_put_value_entry(struct sink *sink, const struct value_entry *entry,
                          struct value_list added, const struct translation *translation);

/* Counts the values of a compatible profile as the module's own: all of them, or none. */
bool pmrt_absorb_values(const struct module *module, const struct view *view);
