/* Makes a raw profile out of what a module left in the store (format/store_counts.h). */
#pragma once

#include "format/store_counts.h"
#include "jobs/run/image_functions.h"
#include "jobs/run/store.h"

enum {
    KEPT_IMAGES = 8 /* a program and its libraries take turns */
};

/* A binary's raw profile, into which each process's counts are read in turn. */
struct loaded_image {
    uint64_t offset; /* in the store, or 0 */
    struct stored_image head;
    struct buffer raw;
    struct buffer no_values; /* the value data of a process that has none */
    struct span_place {
        size_t offset, size;
    } counters, bitmap;
    size_t values; /* where the value data starts */
    uint64_t version;
    struct image_functions functions;    /* loaded on demand */
    VECTOR(struct call_site) call_sites; /* those that were looked up */

    uint64_t base_offset; /* of the block that `base` is a copy of, or 0 */
    struct buffer base;
};

/* One thread's working memory. It is valid when zeroed. */
struct profile_builder {
    struct loaded_image images[KEPT_IMAGES];
    size_t next;
    struct buffer inherited;
    VECTOR(struct counter_change) patch;
};

struct built_profile {
    struct span raw;  /* empty if there is nothing to add; valid until the builder's next use */
    const char *path; /* of the module, or NULL */
    bool lacks_values;
    bool may_lack_loops; /* optimized IR instrumentation counts a loop in registers until it ends */
};

/*
 * With `only_changed`, a forked child adds only the functions that it counted in and those that
 * called fork and exec, each with what it inherited. Otherwise it adds all that it inherited.
 */
MUST_CHECK struct error *profile_build(struct profile_builder *builder, const struct store *store,
                                       uint64_t offset, const struct stored_counts *entry,
                                       bool only_changed, struct built_profile *profile);

void profile_builder_destroy(struct profile_builder *builder);
