#include "heap/ops/measure.h"

const struct heap_metric_traits heap_metrics[HEAP_METRIC_COUNT] = {
    [HEAP_BYTES] = {"bytes", "Allocated", true, false},
    [HEAP_COUNT] = {"count", "Blocks", false, false},
    [HEAP_PEAK] = {"peak_bytes", "At peak", true, true},
    [HEAP_LEAKS] = {"leaked_bytes", "Not freed", true, true},
    [HEAP_SHORT_LIVED] = {"short_lived_count", "Short-lived", false, false},
    [HEAP_COLD] = {"cold_bytes", "Cold", true, false},
    [HEAP_LEAKED_BLOCKS] = {"leaked_count", "Blocks not freed", false, true},
};

void heap_amounts_add(struct heap_amounts *sum, const struct heap_amounts *more)
{
    for (size_t i = 0; i < HEAP_METRIC_COUNT; i++)
        sum->of[i] = saturating_add(sum->of[i], more->of[i]);
}

void heap_verdict_add(struct heap_verdict *sum, const struct heap_verdict *more)
{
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
 * Profiles hold the sum and the maximum of lifetimes, in whole milliseconds. One block has the
 * maximum, and each other one that lasted takes at least 1 of what remains of the sum.
 */
static uint64_t short_lived_blocks(const struct heap_block *block, uint64_t live_blocks)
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
    const struct heap_verdict verdict = judge(&block, thresholds, counts_accesses);
    const struct heap_amounts amounts = {{
        [HEAP_BYTES] = block.total_size,
        [HEAP_COUNT] = block.alloc_count,
        [HEAP_PEAK] = usage.peak_bytes,
        [HEAP_LEAKS] = usage.live_bytes,
        [HEAP_SHORT_LIVED] = short_lived_blocks(&block, usage.live_blocks),
        [HEAP_COLD] = verdict.cold ? block.total_size : 0,
        [HEAP_LEAKED_BLOCKS] = usage.live_blocks,
    }};
    return (struct heap_measure){amounts, verdict};
}
