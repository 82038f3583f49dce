/* The files whose mappings a report counts, and which of them wrote each profile. */
#pragma once

#include "base/hash.h"
#include "coverage/ops/count_store.h"
#include "coverage/ops/load.h"

struct cov_binary {
    const char *path;
    struct span build_id;
    struct wide_hash names;     /* of its names section, which a raw profile repeats */
    VECTOR(uint64_t) name_md5s; /* sorted; read only if a sum has to go by names */
    bool is_linked, has_mapping;
    size_t input; /* its place among the inputs, if it has a mapping */
};

struct cov_binaries {
    VECTOR(struct coverage_input) inputs;
    VECTOR(struct cov_binary) instrumented;
    struct map by_build_id;
    bool has_read_names;
    struct arena arena;
};

/* Adds a file, or the programs and libraries in and below a folder. One must be instrumented. */
MUST_CHECK struct error *cov_binaries_add_named(struct cov_binaries *binaries, const char *path,
                                                const struct warnings *warnings);

/* Adds a file that ran or was built, unless it is gone or has no counters. */
MUST_CHECK struct error *cov_binaries_add_seen(struct cov_binaries *binaries, const char *path);

/* Looks in and below `folder` for the binaries that wrote a sum and are not yet known. */
MUST_CHECK struct error *cov_binaries_search(struct cov_binaries *binaries, const char *folder,
                                             const struct count_store *store);

struct input_places VECTOR_OF(size_t);

/*
 * Fills the empty `inputs` with those whose code a sum counted. If its binary is not among them,
 * the error is ERROR_MISMATCH, and `inputs` has those that may still share the counts.
 */
MUST_CHECK struct error *cov_binaries_of_sum(struct cov_binaries *binaries,
                                             const struct binary_sum *sum,
                                             const struct warnings *warnings,
                                             struct input_places *inputs);

/* For the function above: a merged profile that lists other build ids, or none. */
MUST_CHECK struct error *cov_binaries_by_names(struct cov_binaries *binaries,
                                               const struct binary_sum *sum,
                                               const struct warnings *warnings,
                                               struct input_places *inputs);

void cov_binaries_destroy(struct cov_binaries *binaries);
