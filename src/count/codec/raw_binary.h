/*
 * What all raw profiles of one binary repeat, decoded once, and the sum of the runs added so far.
 *
 * The counters, the bitmap and the value sites are one array each, laid out as in the file, and
 * the profile's functions point into them. So adding a run (raw_run.h) never looks at a function.
 */
#pragma once

#include "count/codec/address_map.h"
#include "count/codec/name_section.h"
#include "count/model/profile.h"

struct raw_binary {
    struct raw_view view;   /* of the first run, copied; without its counters and bitmap */
    struct profile profile; /* borrows its names from the name cache */
    uint64_t *counters;
    uint8_t *bitmap;
    struct value_site *sites;
    size_t site_count;
    VECTOR(struct site_owner) site_owners;
    struct address_map addresses[VALUE_KIND_COUNT];
    /* Bytes before the first counter that only the correlated binary tells of, as on Windows. */
    unsigned counter_skew;
    uint64_t claimed; /* counters and bitmap bytes, over all functions */

    uint64_t run_count;
    uint64_t counter_bound; /* no counter is higher */
    bool saturated;
};

/* A function with value sites. Each has a block in a run's value data, in this order. */
struct site_owner {
    uint16_t site_counts[VALUE_KIND_COUNT];
};

/* A function as a record describes it. */
struct raw_function {
    struct symbol symbol;
    uint64_t hash;
    uint64_t counter_offset; /* in bytes, from the start of the section */
    uint64_t bitmap_offset;
    uint32_t counter_count; /* with the timestamp of a temporal profile */
    uint32_t bitmap_size;
    uint16_t site_counts[VALUE_KIND_COUNT];
};

/* How many counters a function's timestamp takes up. */
static inline uint32_t raw_timestamp_slots(const struct raw_view *view)
{
    return view->variant & VARIANT_TEMPORAL ? 8 / raw_counter_size(view->variant) : 0;
}

/* Takes all but the name from the record that lies `at` bytes into its section. */
struct raw_function raw_record_decode(const struct raw_view *view, size_t at, bool relative);

/* Decodes the records and names of `view` into a zeroed binary. */
MUST_CHECK struct error *raw_binary_decode(struct raw_binary *binary, const struct raw_view *view,
                                           struct name_cache *names);

/* Checks a function against the sections and adds it, before any run is. The name is borrowed. */
MUST_CHECK struct error *raw_binary_add_function(struct raw_binary *binary,
                                                 const struct raw_function *function);

/* Refuses counters that came without records. Call it once all functions are added. */
MUST_CHECK struct error *raw_binary_check_complete(const struct raw_binary *binary);

/* That refusal. */
MUST_CHECK NEVER_NULL struct error *raw_lacks_records(const struct raw_view *view);

/*
 * A weak function that several objects define keeps a record in each, all on the one set of
 * counters. This gives zeros to all but the first, so that adding the records up invents nothing.
 * Call it after the last run, once no function is looked up by its place in `counters`.
 */
MUST_CHECK struct error *raw_binary_zero_repeats(struct raw_binary *binary);

/* Roughly the memory that it holds. */
size_t raw_binary_size(const struct raw_binary *binary);

void raw_binary_destroy(struct raw_binary *binary);
