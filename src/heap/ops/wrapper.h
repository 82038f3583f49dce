/*
 * Recognises a site that only allocates on behalf of others, as xmalloc() does. One line for all
 * that goes through it tells nothing, so a report also names its callers.
 */
#pragma once

#include "heap/ops/ranking.h"

struct heap_wrapper_caller {
    uint32_t stack; /* of one of its contexts, with the caller on top */
    uint64_t amount;
};

/* A site that is no wrapper has no callers here. */
struct heap_wrapper {
    uint64_t calls; /* from the site up to those callers: what --callers needs to part them */
    VECTOR(struct heap_wrapper_caller) callers; /* the largest first, by the ranking's metric */
};

/* `wrapper` is zeroed. */
MUST_CHECK struct error *heap_wrapper_find(const struct heap_ranking *ranking,
                                           const struct heap_site *site,
                                           struct heap_wrapper *wrapper);

void heap_wrapper_destroy(struct heap_wrapper *wrapper);
