/*
 * Matches the segments of raw heap profiles to binaries: by build id or, where the profile has none
 * for a segment, by the position and size of the code.
 */
#pragma once

#include "heap/codec/raw_read.h"
#include "heap/ops/module.h"
#include "heap/ops/nearby.h"

#include <pthread.h>

struct heap_binaries {
    /* For the caller to set. */
    struct binary_set given;
    enum heap_detail detail;
    bool search;           /* also look at the recorded paths, near the profile, and by build id */
    struct binary_set ran; /* the programs that the profiled command names */

    pthread_mutex_t lock; /* for all below, and for whoever uses one of the modules */
    struct heap_nearby nearby;
    VECTOR(struct heap_module *) modules;
    struct map module_map;          /* by build id or, without one, by name */
    VECTOR(struct given_code) code; /* of `given` or else `ran`, once it was needed */
    uint64_t runs_without_program;  /* matched by a library alone */
    bool has_read_code;
    struct arena arena;
};

/* Where a module lay in one process. */
struct heap_mapping {
    struct heap_module *module;
    uint64_t bias; /* what to subtract from an address to get the one in the ELF file */
};

/* A zeroed layout has no modules. */
struct heap_layout {
    VECTOR(struct heap_mapping) mappings;
    struct range_map map; /* into `mappings` */
};

/*
 * Fills a zeroed `layout` for a dump in the file at `path`. It is an error if binaries were given
 * and none belongs to the dump, or if none was given and the program is not found. A report on our
 * runtime's dump needs no binary, since that names its modules.
 */
MUST_CHECK struct error *heap_binaries_match(struct heap_binaries *binaries,
                                             const struct heap_dump *dump, const char *path,
                                             struct heap_layout *layout);

/* Whether any dump so far had a segment of this member of `given`. */
bool heap_binaries_used(const struct heap_binaries *binaries, const struct binary *binary);

void heap_layout_destroy(struct heap_layout *layout);
void heap_binaries_destroy(struct heap_binaries *binaries);
