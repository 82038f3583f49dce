/*
 * The binaries whose raw profiles a merge has met lately, each decoded once and shared by all
 * threads. Runs are added up inside the cache. When a binary leaves it, to make room or at the
 * end, its sum goes to `flush`. So memory follows the largest binary, not the number of inputs.
 */
#pragma once

#include "count/codec/raw_binary.h"

enum {
    BINARY_CACHE_ENTRIES = 64
};

struct cached_binary {
    struct raw_binary binary;
    char *source;         /* the first file that it was met in */
    pthread_mutex_t lock; /* held while decoding, and by whoever adds a run */
    bool decoded;

    /* These are under the cache's lock. */
    uint64_t fingerprint;
    uint64_t last_use;
    size_t size;
    size_t references; /* the cache's own among them */
};

/* The caller sets the first three fields and zeroes the rest. */
struct binary_cache {
    struct error *(*decode)(void *context, struct raw_binary *binary, const struct raw_view *view);
    struct error *(*flush)(void *context, struct cached_binary *cached);
    void *context;

    pthread_mutex_t lock;
    VECTOR(struct cached_binary *) entries;
    uint64_t clock;
    size_t largest;
    uint64_t evicted[BINARY_CACHE_ENTRIES]; /* the latest fingerprints, in a ring */
    size_t evictions;
    bool saw_comeback; /* of one of those */
};

/* Finds or decodes the binary of `view`, whose slide it may set. `*cached` is set only on success.
 */
MUST_CHECK struct error *binary_cache_acquire(struct binary_cache *cache, struct raw_view *view,
                                              const char *source, struct cached_binary **cached);

/* Fails only if a flush does. */
MUST_CHECK struct error *binary_cache_release(struct binary_cache *cache,
                                              struct cached_binary *cached);

/* These two need every binary released. Destroying drops what was not flushed. */
MUST_CHECK struct error *binary_cache_flush(struct binary_cache *cache);
void binary_cache_destroy(struct binary_cache *cache);
