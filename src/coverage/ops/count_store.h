/*
 * Adds profiles up, but keeps a sum for each binary. A profile knows a function only by name and
 * hash, so one sum of everything would give the `main` of one program to all that look alike.
 */
#pragma once

#include "count/model/profile_sum.h"
#include "count/ops/binary_cache.h"
#include "count/ops/correlate.h"
#include "count/ops/wrapped.h"
#include "coverage/ops/test_log.h"

/* A local function that has the name of an earlier one in its binary. */
struct namesake {
    uint64_t name_md5, hash;
};

/* The counts of one binary, or of the merged profiles that list the same binaries. */
struct binary_sum {
    uint32_t place;
    bool is_raw;
    struct span key;         /* the build ids, or for a raw profile without one its names section */
    const char *source;      /* the first profile, for messages */
    const char *module_path; /* of the binary, where the run has told it; or NULL */

    bool lost_counts; /* when it was attributed */
    VECTOR(struct namesake) namesakes;
    struct profile_sum adding;
    struct profile profile; /* from count_store_finish(): the functions that ran */
    VECTOR(size_t) objects; /* for the caller to fill: the places in a coverage of those binaries */
};

struct count_store {
    VECTOR(struct binary_sum *) sums;
    struct test_log tests;
    VECTOR(const char *) binaries; /* the module paths so far, and those that the caller adds */
    bool lost_counts;              /* from count_store_finish() */

    pthread_mutex_t lock;
    struct wrapped_log wrapped;
    struct map sums_by_key, binaries_by_path;
    struct binary_cache cache;
    struct name_cache names;
    struct correlator correlator;
    size_t correlator_binaries; /* how many of `binaries` it has been given */
    struct arena arena;
};

/* `store` is zeroed, and must not move afterwards. */
void count_store_init(struct count_store *store);

/* Names a binary, or a folder of them, in which lightweight profiles may find their functions. */
MUST_CHECK struct error *count_store_add_binary(struct count_store *store, const char *path);

struct store_input {
    struct span contents;    /* a count profile in any format */
    const char *source;      /* names it in errors */
    const char *module_path; /* or NULL */
    struct span test;        /* the name to log it under, or empty */
};

/* May be called from any thread. After an error, a part of the input may have been added. */
MUST_CHECK struct error *count_store_add(struct count_store *store,
                                         const struct store_input *input);

MUST_CHECK struct error *count_store_finish(struct count_store *store,
                                            const struct warnings *warnings);

void count_store_destroy(struct count_store *store);
