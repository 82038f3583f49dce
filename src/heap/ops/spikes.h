/* Finds the moments at which a process's memory rose and then fell by much, and the sites behind.
 */
#pragma once

#include "heap/ops/ranking.h"

enum {
    HEAP_SPIKE_LIMIT = 32,
    HEAP_SPIKE_SITES = 5,
};

struct heap_spike {
    size_t point;   /* in the timeline */
    bool is_mapped; /* a spike of mapped bytes, not of live blocks */
    uint64_t bytes; /* its height */
    uint64_t rise;  /* above the higher of the lows on its two sides */
    size_t site_count;
    struct heap_spike_site {
        uint32_t site;         /* in the ranking */
        uint64_t bytes;        /* what it held at the top */
        uint64_t rise;         /* how much less it held at the foot, as far as the timeline shows */
    } sites[HEAP_SPIKE_SITES]; /* the largest first */
};

struct heap_spikes {
    struct heap_spike items[HEAP_SPIKE_LIMIT]; /* those that rise most, in the order of time */
    size_t count;
};

/* What a site held at a point of a timeline, in those of its contexts that have a share there. */
uint64_t heap_site_bytes_at(const struct heap_ranking *ranking,
                            const struct heap_timeline *timeline, const struct heap_point *point,
                            uint32_t site);

/* `timeline` is that of a process in the ranking's profile. */
void heap_spikes_find(const struct heap_ranking *ranking, const struct heap_timeline *timeline,
                      struct heap_spikes *spikes);

/* Drops all but the `count` that rise most. */
void heap_spikes_keep(struct heap_spikes *spikes, size_t count);
