/*
 * The contexts of a heap profile, grouped into allocation sites and ranked. Every report is a view
 * of this.
 *
 * A site is the innermost place in the user's own code, with its inline chain: the line that calls
 * push_back(), and not the one in the standard library's allocator that all C++ would share.
 *
 * In a comparison, the contexts of the base join those of the profile, and growth decides the rank.
 */
#pragma once

#include "heap/ops/labels.h"
#include "heap/ops/measure.h"

struct heap_ranking_options {
    enum heap_metric metric;
    uint64_t callers; /* how many calls beyond the inline chain tell sites apart */
    bool per_process; /* so does the process, which must then be the outermost frame */
    struct heap_thresholds thresholds;
};

/* A context as it is in the profile, in the base, or in both. */
struct heap_entry {
    struct heap_amounts now, base;
    uint32_t stack;
    uint32_t next; /* the index of another entry of the same site, or HEAP_NO_ENTRY */
    uint32_t site; /* its index in the ranking */
};

#define HEAP_NO_ENTRY UINT32_MAX

struct heap_site {
    struct heap_amounts now, base;
    struct heap_verdict verdict; /* on no contexts if the site only maps, or is only in the base */
    uint32_t stack, depth;       /* its frames are the innermost `depth` of `stack` */
    uint32_t process;            /* where processes are kept apart, the stack of just that frame */
    uint32_t first_entry, entry_count;
    uint32_t main_entry; /* the one that adds most to its rank; `stack` is part of that one's */
};

struct heap_ranking {
    /* For the caller to fill. Without a comparison, `base` stays zeroed. */
    struct heap_ranking_options options;
    struct heap_profile profile, base;

    /* All stacks and frames are those of `profile`. */
    struct heap_labels labels;
    VECTOR(struct heap_entry)
    entries;                        /* the first ones are the profile's contexts, in their order */
    VECTOR(struct heap_site) sites; /* highest first */
    struct heap_site total;         /* without a stack or entries */
    struct heap_verdict instrumented; /* on all contexts whose accesses were counted */
};

/* It is an error if the profiles lack the metric. */
MUST_CHECK struct error *heap_rank(struct heap_ranking *ranking);

static inline bool heap_ranking_compares(const struct heap_ranking *ranking)
{
    return ranking->base.origin.runs > 0;
}

bool heap_ranking_has_metric(const struct heap_ranking *ranking, enum heap_metric metric);

/* What decides the rank: the amount of the metric, less that in the base. */
static inline __int128 heap_site_growth(const struct heap_site *site, enum heap_metric metric)
{
    return (__int128)site->now.of[metric] - site->base.of[metric];
}

/* Drops the innermost frames while they are a library's. A stack that is all library stays. */
uint32_t heap_leave_library(const struct heap_ranking *ranking, uint32_t stack);

/* The label of the innermost frame. */
static inline const struct heap_label *heap_label_of(const struct heap_ranking *ranking,
                                                     uint32_t stack)
{
    return &ranking->labels.items[heap_stack_top_index(&ranking->profile.stacks, stack)];
}

void heap_ranking_destroy(struct heap_ranking *ranking);
