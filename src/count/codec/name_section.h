/*
 * A names section is a chunk from each object file:
 *
 *     uleb128 size, uleb128 compressed size or 0, the names with \1 between them, zero padding
 *
 * Inflating and hashing names is most of the cost of reading a raw profile, and binaries that
 * share objects repeat whole chunks. So a cache remembers each chunk, and each name once.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "common/symbols.h"

#include <pthread.h>

#define NAME_SEPARATOR '\1'

/* Safe to share between threads. A zeroed cache is ready, and decodes on the calling thread. */
struct name_cache {
    unsigned threads; /* that may work on one large section */
    pthread_mutex_t lock;
    VECTOR(struct name_chunk) chunks;
    struct map chunks_by_hash;
    struct symbols interned;
    struct arena arena; /* holds the names */
};

/* Makes room for `count` names in all, so that the cache need not grow step by step. */
MUST_CHECK struct error *name_cache_reserve(struct name_cache *cache, size_t count);

/*
 * Appends the names in all of `section`, in order. They live as long as the cache's arena. If
 * `names` is NULL, only the cache learns them.
 */
MUST_CHECK struct error *name_section_list(struct cursor section, struct name_cache *cache,
                                           struct symbol_vector *names);

/* The same, into a set. */
MUST_CHECK struct error *name_section_read(struct cursor section, struct name_cache *cache,
                                           struct symbols *names);

/* Appends the names as one compressed chunk, or nothing if there are none. */
MUST_CHECK struct error *name_section_write(struct buffer *out, const struct symbols *names);

void name_cache_destroy(struct name_cache *cache);
