/*
 * What a binary says about its own counters. A probe is one instrumented function: its name, its
 * hash, and where its counters and MC/DC bitmap lie within their sections. A raw profile is a dump
 * of those two sections, so the probes are all that it takes to read one.
 */
#pragma once

#include "base/warn.h"
#include "count/codec/raw_binary.h"
#include "object/debug_search.h"

/* Two sections that describe the probes together. */
struct probe_sections {
    enum section_role records, names;
    bool relative; /* each record locates its counters from its own address */
};

/* The two of an ordinary build, which the program loads and copies into each raw profile. */
extern const struct probe_sections loaded_probe_sections;

/* The two of -profile-correlate=binary, which stay in the file. */
extern const struct probe_sections unloaded_probe_sections;

struct probe_source {
    const char *linkage_name; /* or NULL, like the file */
    const char *file;
    uint64_t line; /* 0 if unknown */
};

struct section_extent {
    uint64_t address, size;
};

/* It keeps nothing of the file that it was read from. */
struct probe_table {
    struct name_cache
        *names;            /* for the caller to set; it holds the names, and outlives the table */
    unsigned counter_size; /* for a caller that has a raw profile to set */
    VECTOR(struct raw_function) probes;  /* in the file's order */
    VECTOR(struct probe_source) sources; /* one for each probe, in a listing */
    const char *path;
    struct section_extent counters, bitmap;
    unsigned counter_skew; /* bytes that a raw profile has before `counters` */
    struct map by_counter_offset;
    struct arena arena;
};

void probe_table_destroy(struct probe_table *table);

/* `raw_version` is that of the binary's raw profiles, or 0 to take the one that fits the records.
 */
MUST_CHECK struct error *probes_from_sections(struct probe_table *table, struct object_file *file,
                                              const struct probe_sections *sections,
                                              unsigned raw_version);

struct dwarf_probe_options {
    bool listing; /* adds the sources, and keeps every unit's description of an inline function */
    uint64_t max_warnings; /* about single functions; 0 for no limit */
    const struct warnings *warnings;
    struct debug_search search;
};

/* For -profile-correlate=debug-info. Debug info without any probe is an error. It closes `file`. */
MUST_CHECK struct error *probes_from_dwarf(struct probe_table *table, struct object_file *file,
                                           const struct dwarf_probe_options *options);

/* For the two readers. */

/* Finds the counter and bitmap sections. */
MUST_CHECK struct error *probe_table_begin(struct probe_table *table,
                                           const struct object_file *file);

static inline bool section_extent_contains(struct section_extent extent, uint64_t address)
{
    return address - extent.address < extent.size;
}

/* Each unit that emitted an inline function describes the one copy that the linker kept. */
static inline bool probe_table_has(const struct probe_table *table, uint64_t counter_offset)
{
    size_t index;
    return map_find(&table->by_counter_offset, counter_offset, &index);
}

MUST_CHECK struct error *probe_table_add(struct probe_table *table,
                                         const struct raw_function *probe);
