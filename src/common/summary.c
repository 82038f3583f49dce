#include "common/summary.h"

#include "base/number.h"

const uint32_t summary_default_cutoffs[SUMMARY_DEFAULT_CUTOFF_COUNT] = {
    10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
    800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999,
};

static struct error *add_large_count(struct summary *summary, uint64_t count)
{
    size_t index;
    if (map_find(&summary->by_count, count, &index)) {
        summary->frequencies.items[index].frequency++;
        return NULL;
    }
    TRY_ALLOC(vector_push(&summary->frequencies, (struct count_frequency){count, 1}));
    TRY_ALLOC(map_add(&summary->by_count, count, summary->frequencies.count - 1));
    return NULL;
}

struct error *summary_add_count(struct summary *summary, uint64_t count)
{
    summary->block_count++;
    summary->total = saturating_add(summary->total, count);
    summary->max_count = MAX(summary->max_count, count);
    if (count >= SUMMARY_SMALL_COUNTS)
        return add_large_count(summary, count);
    summary->small_frequencies[count]++;
    return NULL;
}

struct error *summary_add_function(struct summary *summary, const uint64_t *counters, size_t count)
{
    summary->function_count++;
    for (size_t i = 0; i < count; i++) {
        uint64_t *const max = i ? &summary->max_internal_count : &summary->max_function_count;
        *max = MAX(*max, counters[i]);
        TRY(summary_add_count(summary, counters[i]));
    }
    return NULL;
}

static int compare_falling(const void *left, const void *right)
{
    const struct count_frequency *const a = left, *const b = right;
    return COMPARE(b->count, a->count);
}

static struct error *sort_histogram(struct summary *summary)
{
    vector_sort(&summary->frequencies, compare_falling);
    for (uint64_t count = SUMMARY_SMALL_COUNTS; count-- > 0;) {
        const struct count_frequency small = {count, summary->small_frequencies[count]};
        if (small.frequency)
            TRY_ALLOC(vector_push(&summary->frequencies, small));
    }
    return NULL;
}

struct error *summary_finish(struct summary *summary, const uint32_t *cutoffs, size_t cutoff_count)
{
    TRY(sort_histogram(summary));
    struct summary_entry entry = {0};
    unsigned __int128 covered = 0;
    for (size_t i = 0, next = 0; i < cutoff_count; i++) {
        entry.cutoff = cutoffs[i];
        const unsigned __int128 wanted =
            (unsigned __int128)summary->total * entry.cutoff / SUMMARY_SCALE;
        for (; covered < wanted && next < summary->frequencies.count; next++) {
            const struct count_frequency bar = summary->frequencies.items[next];
            covered += (unsigned __int128)bar.count * bar.frequency;
            entry.min_count = bar.count;
            entry.block_count += bar.frequency;
        }
        TRY_ALLOC(vector_push(&summary->entries, entry));
    }
    return NULL;
}

const struct summary_entry *summary_entry_at(const struct summary *summary, uint64_t cutoff)
{
    vector_for_each(entry, &summary->entries)
        if (entry->cutoff >= cutoff)
            return entry;
    return NULL;
}

uint64_t summary_threshold(const struct summary *summary, uint64_t cutoff)
{
    const struct summary_entry *const entry = summary_entry_at(summary, cutoff);
    return entry ? entry->min_count : 0;
}

void summary_destroy(struct summary *summary)
{
    vector_destroy(&summary->entries);
    vector_destroy(&summary->frequencies);
    map_destroy(&summary->by_count);
}
