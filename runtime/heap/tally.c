/* Merging tallies, and histograms. */
#include "heap/tally.h"

#include "heap/shadow.h"

void pmh_tally_add_first(struct tally *tally, uint64_t size, uint64_t accesses, struct moment birth,
                         struct moment death)
{
    tally->sum = summarize((struct life){size, accesses, birth, death});
}

static void merge_sums(struct heap_block *into, const struct heap_block *from)
{
    if (into->alloc_count == 0) {
        *into = *from;
    } else if (heap_block_ends_before(from, into)) {
        const struct heap_block later = *into;
        *into = *from;
        heap_block_append(into, &later);
    } else {
        heap_block_append(into, from);
    }
}

void pmh_tally_merge(struct tally *into, const struct tally *from)
{
    share_settle(&into->share);
    const bool changed_since_peak = from->share.epoch == into->share.epoch;
    into->share.at_peak += changed_since_peak ? from->share.at_peak : from->share.live;
    into->share.live += from->share.live;
    if (from->sum.alloc_count > 0)
        merge_sums(&into->sum, &from->sum);
}

bool pmh_histogram_reserve(struct histogram *histogram, size_t length, struct arena *arena)
{
    if (length > histogram->capacity) {
        const size_t capacity = heap_rule_max(length, 2 * histogram->capacity);
        uint64_t *counts = pmh_arena_allocate(arena, capacity * sizeof *counts, sizeof *counts);
        if (!counts)
            return false;
        for (size_t i = 0; i < histogram->length; i++)
            if (histogram->counts[i] > 0)
                counts[i] = histogram->counts[i];
        histogram->counts = counts;
        histogram->capacity = capacity;
    }
    histogram->length = heap_rule_max(histogram->length, length);
    return true;
}

bool pmh_histogram_add(struct histogram *histogram, const void *block, size_t size,
                       struct arena *arena)
{
    const size_t length = smaller(accesses_in(size), UINT32_MAX);
    if (!pmh_histogram_reserve(histogram, length, arena))
        return false;
    const uint8_t *counters = shadow_byte(block);
    for (size_t i = 0; i < length; i++)
        if (counters[i] > 0) /* so that a huge untouched block costs no memory */
            histogram->counts[i] += counters[i];
    return true;
}
