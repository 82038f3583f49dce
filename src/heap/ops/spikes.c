#include "heap/ops/spikes.h"

enum {
    LEAST_RISE = 256 << 10, /* bytes */
    RISE_DIVISOR = 10,      /* a spike rises by this part of the series' highest point, or more */
    REACH = 4096,           /* points to look at on each side; runtimes write fewer */
};

struct series {
    const struct heap_timeline *timeline;
    bool is_mapped;
};

static uint64_t height_at(struct series series, size_t index)
{
    const struct heap_point *const point = &series.timeline->points.items[index];
    return series.is_mapped ? point->mapped_bytes : point->live_bytes;
}

/*
 * The lowest point between `top` and the last one before it that is as high. SIZE_MAX stands for
 * the start of the process, which had nothing.
 */
static size_t low_before(struct series series, size_t top)
{
    size_t low = top;
    for (size_t i = top; i--;) {
        if (height_at(series, i) >= height_at(series, top) || top - i > REACH)
            return low;
        if (height_at(series, i) < height_at(series, low))
            low = i;
    }
    return SIZE_MAX;
}

static uint64_t lowest_after(struct series series, size_t top)
{
    const size_t end = MIN(series.timeline->points.count, top + REACH);
    uint64_t lowest = height_at(series, top);
    for (size_t i = top + 1; i < end && height_at(series, i) <= height_at(series, top); i++)
        lowest = MIN(lowest, height_at(series, i));
    return lowest;
}

static size_t smallest_spike(const struct heap_spikes *spikes)
{
    size_t smallest = 0;
    for (size_t i = 1; i < spikes->count; i++)
        if (spikes->items[i].rise <= spikes->items[smallest].rise)
            smallest = i;
    return smallest;
}

static void offer_spike(struct heap_spikes *spikes, const struct heap_spike *spike)
{
    if (spikes->count < HEAP_SPIKE_LIMIT)
        spikes->items[spikes->count++] = *spike;
    else if (spike->rise > spikes->items[smallest_spike(spikes)].rise)
        spikes->items[smallest_spike(spikes)] = *spike;
}

static void search_series(struct series series, struct heap_spikes *spikes)
{
    const size_t count = series.timeline->points.count;
    uint64_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, height_at(series, i));
    for (size_t i = 0; i < count; i++) {
        const size_t before = low_before(series, i);
        const uint64_t base =
            MAX(before == SIZE_MAX ? 0 : height_at(series, before), lowest_after(series, i));
        const struct heap_spike spike = {.point = i,
                                         .is_mapped = series.is_mapped,
                                         .bytes = height_at(series, i),
                                         .rise = height_at(series, i) - base};
        if (spike.rise >= MAX((uint64_t)LEAST_RISE, highest / RISE_DIVISOR))
            offer_spike(spikes, &spike);
    }
}

uint64_t heap_site_bytes_at(const struct heap_ranking *ranking,
                            const struct heap_timeline *timeline, const struct heap_point *point,
                            uint32_t site)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < point->share_count; i++) {
        const struct heap_share share = timeline->shares.items[point->first_share + i];
        if (ranking->entries.items[share.context].site == site)
            bytes = saturating_add(bytes, share.bytes);
    }
    return bytes;
}

static void offer_site(struct heap_spike *spike, struct heap_spike_site site)
{
    for (size_t i = 0; i < spike->site_count; i++)
        if (spike->sites[i].site == site.site)
            return;
    size_t at = spike->site_count;
    spike->site_count = MIN(at + 1, (size_t)HEAP_SPIKE_SITES);
    for (; at && spike->sites[at - 1].rise < site.rise; at--)
        if (at < HEAP_SPIKE_SITES)
            spike->sites[at] = spike->sites[at - 1];
    if (at < HEAP_SPIKE_SITES)
        spike->sites[at] = site;
}

/* The nearest point at the spike's base that has shares, before it if possible, or SIZE_MAX. */
static size_t foot_of(struct series series, const struct heap_spike *spike)
{
    const uint64_t limit = spike->bytes - spike->rise + spike->rise / 20;
    const struct heap_point *const points = series.timeline->points.items;
    for (size_t i = spike->point; i--;)
        if (points[i].share_count && height_at(series, i) <= limit)
            return i;
    for (size_t i = spike->point; i < series.timeline->points.count; i++)
        if (points[i].share_count && height_at(series, i) <= limit)
            return i;
    return SIZE_MAX;
}

static void blame_sites(const struct heap_ranking *ranking, const struct heap_timeline *timeline,
                        struct heap_spike *spike)
{
    const struct heap_point *const top = &timeline->points.items[spike->point];
    const size_t foot = foot_of((struct series){timeline, spike->is_mapped}, spike);
    for (size_t i = 0; i < top->share_count; i++) {
        const uint32_t context = timeline->shares.items[top->first_share + i].context;
        if (heap_usage_of(&ranking->profile, context).is_mapping != spike->is_mapped)
            continue;
        const uint32_t site = ranking->entries.items[context].site;
        const uint64_t now = heap_site_bytes_at(ranking, timeline, top, site);
        const uint64_t before =
            foot == SIZE_MAX
                ? 0
                : heap_site_bytes_at(ranking, timeline, &timeline->points.items[foot], site);
        if (now > before && now - before >= spike->rise / 50)
            offer_site(spike, (struct heap_spike_site){site, now, now - before});
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct heap_spike *const a = left, *const b = right;
    return COMPARE(a->point, b->point) ?: COMPARE(a->is_mapped, b->is_mapped);
}

void heap_spikes_keep(struct heap_spikes *spikes, size_t count)
{
    for (; spikes->count > count; spikes->count--)
        spikes->items[smallest_spike(spikes)] = spikes->items[spikes->count - 1];
    qsort(spikes->items, spikes->count, sizeof(*spikes->items), compare_times);
}

void heap_spikes_find(const struct heap_ranking *ranking, const struct heap_timeline *timeline,
                      struct heap_spikes *spikes)
{
    spikes->count = 0;
    search_series((struct series){timeline, false}, spikes);
    search_series((struct series){timeline, true}, spikes);
    heap_spikes_keep(spikes, HEAP_SPIKE_LIMIT);
    for (size_t i = 0; i < spikes->count; i++)
        blame_sites(ranking, timeline, &spikes->items[i]);
}
