#include "heap/ops/measure.h"

const struct heap_metric_traits heap_metrics[HEAP_METRIC_COUNT] = {
    [HEAP_BYTES] = {"bytes", "bytes", "Allocated", true, HEAP_FROM_ANY_RUN, false},
    [HEAP_COUNT] = {"count", "count", "Blocks", false, HEAP_FROM_ANY_RUN, false},
    [HEAP_PEAK] = {"peak", "peak_bytes", "At peak", true, HEAP_FROM_USAGE, false},
    [HEAP_LEAKS] = {"leaks", "leaked_bytes", "Not freed", true, HEAP_FROM_USAGE, false},
    [HEAP_SHORT_LIVED] = {"short-lived", "short_lived_count", "Short-lived", false,
                          HEAP_FROM_ANY_RUN, false},
    [HEAP_COLD] = {"cold", "cold_bytes", "Cold", true, HEAP_FROM_ANY_RUN, false},
    [HEAP_LOST] = {"lost", "lost_bytes", "Lost", true, HEAP_FROM_SCAN, false},
    [HEAP_MAPPED] = {"mapped", "mapped_bytes", "Mapped", true, HEAP_FROM_TIMELINE, false},
    [HEAP_GROWTH] = {"growth", "growth_bytes_per_s", "Growing", true, HEAP_FROM_TIMELINE, true},
    [HEAP_LEAKED_BLOCKS] = {NULL, "leaked_count", "Blocks not freed", false, HEAP_FROM_USAGE,
                            false},
    [HEAP_LOST_BLOCKS] = {NULL, "lost_count", "Blocks lost", false, HEAP_FROM_SCAN, false},
};

void heap_amounts_add(struct heap_amounts *sum, const struct heap_amounts *more)
{
    for (size_t i = 0; i < HEAP_METRIC_COUNT; i++)
        sum->of[i] = saturating_add(sum->of[i], more->of[i]);
    sum->unscanned_bytes = saturating_add(sum->unscanned_bytes, more->unscanned_bytes);
    sum->was_scanned |= more->was_scanned;
}

void heap_verdict_add(struct heap_verdict *sum, const struct heap_verdict *more)
{
    sum->mappings += more->mappings;
    if (!more->contexts)
        return;
    if (!sum->contexts || more->lowest_density < sum->lowest_density)
        sum->lowest_density = more->lowest_density;
    sum->longest_lifetime = MAX(sum->longest_lifetime, more->longest_lifetime);
    sum->nearness = MAX(sum->nearness, more->nearness);
    sum->contexts += more->contexts;
    sum->cold += more->cold;
    sum->too_short += more->too_short;
    sum->too_busy += more->too_busy;
    sum->uncounted += more->uncounted;
}

/*
 * Other runtimes record only the sum and the maximum of lifetimes, in whole milliseconds. One block
 * has the maximum, and each other one that lasted takes at least 1 of what remains of the sum.
 */
static uint64_t surely_short_lived(const struct heap_block *block, uint64_t live_blocks)
{
    const uint64_t longest = MIN(MAX(block->max_lifetime, 1), block->total_lifetime);
    const uint64_t lasting = MAX(block->total_lifetime - longest + (longest > 0), live_blocks);
    return block->alloc_count - MIN(lasting, block->alloc_count);
}

static struct heap_verdict judge(const struct heap_block *block, struct heap_thresholds thresholds,
                                 bool counts_accesses)
{
    const float lifetime = block->alloc_count ? heap_average_lifetime(block) : 0;
    const float density = block->alloc_count ? heap_average_access_density(block) : 0;
    const float least_lifetime = (float)(thresholds.lifetime * 1000);
    const float density_limit = (float)thresholds.density;
    const bool too_short = lifetime < least_lifetime;
    const bool too_busy = counts_accesses && density >= density_limit;
    return (struct heap_verdict){
        .contexts = 1,
        .cold = counts_accesses && !too_short && !too_busy,
        .too_short = too_short,
        .too_busy = too_busy,
        .uncounted = !counts_accesses,
        .longest_lifetime = lifetime,
        .lowest_density = density,
        .nearness =
            (too_short ? lifetime / least_lifetime : 1) * (too_busy ? density_limit / density : 1),
    };
}

struct heap_measure heap_measure_of(const struct heap_profile *profile, size_t context,
                                    struct heap_thresholds thresholds)
{
    const struct heap_block block = heap_block_of(profile, context);
    const struct heap_usage usage = heap_usage_of(profile, context);
    const bool counts_accesses =
        !usage.accesses_unknown &&
        !(profile->origin.missing_fields & HEAP_FIELD_BIT(total_lifetime_access_density));
    struct heap_verdict verdict = {.mappings = 1};
    if (!usage.is_mapping)
        verdict = judge(&block, thresholds, counts_accesses);
    const bool is_inherited = profile->contexts.items[context].is_inherited;
    const uint64_t bytes = is_inherited ? 0 : block.total_size;
    const uint64_t count = is_inherited ? 0 : block.alloc_count;
    uint64_t short_lived = usage.short_lived_blocks;
    if (profile->origin.runs_with_timeline < profile->origin.runs)
        short_lived = MAX(short_lived, surely_short_lived(&block, usage.live_blocks));
    const struct heap_amounts amounts = {
        .of =
            {
                [HEAP_BYTES] = bytes,
                [HEAP_COUNT] = count,
                [HEAP_PEAK] = usage.peak_bytes,
                [HEAP_LEAKS] = usage.live_bytes,
                [HEAP_SHORT_LIVED] = short_lived,
                [HEAP_COLD] = verdict.cold ? bytes : 0,
                [HEAP_LOST] = usage.lost_bytes,
                [HEAP_MAPPED] = usage.mapped_bytes,
                [HEAP_GROWTH] = usage.growth,
                [HEAP_LEAKED_BLOCKS] = usage.live_blocks,
                [HEAP_LOST_BLOCKS] = usage.lost_blocks,
            },
        .unscanned_bytes = usage.unscanned_bytes,
        .was_scanned = usage.was_scanned,
    };
    return (struct heap_measure){amounts, verdict};
}
