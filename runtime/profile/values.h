/*
 * Value profiles in memory. A record points to an array with one list for each of its sites, the
 * kinds one after the other. A node of the list counts one value: a call target, a size or a
 * vtable.
 */
#pragma once

#include "profile/module.h"

struct value_node {
    uint64_t value;
    uint64_t count;
    struct value_node *next;
    const struct record *record;
};

static inline struct value_node **sites_of(const struct record *record)
{
    return (struct value_node **)FIELD(record, values);
}

/* Safe from any thread and from signal handlers, although racing threads can lose counts. */
void __llvm_profile_instrument_target_value(uint64_t value, struct record *record, uint32_t site,
                                            uint64_t count);

/* How many values a site keeps, at most 255. */
void lprofSetMaxValsPerSite(uint32_t limit);

size_t pmrt_value_node_count(void);
/* Sets the bit of each record that has nodes, which spares a search through all. */
void pmrt_mark_records_with_values(const struct module *module, uint64_t *bits);
void pmrt_reset_values(void);
