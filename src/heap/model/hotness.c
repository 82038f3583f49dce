#include "heap/model/hotness.h"

static void count_context(struct heap_summary *summary, const struct heap_block *block)
{
    summary->contexts++;
    if (heap_block_is_cold(block)) {
        summary->cold_contexts++;
        summary->max_cold_size = MAX(summary->max_cold_size, block->total_size);
    } else {
        summary->max_warm_size = MAX(summary->max_warm_size, block->total_size);
    }
}

/* Of the contexts with one stack, the first that a record lists. */
static struct error *choose_contexts(const struct heap_profile *profile, bool *chosen)
{
    AUTO_FREE bool *seen = calloc(profile->stacks.nodes.count + 1, sizeof(*seen));
    TRY_ALLOC(seen);
    vector_for_each(record, &profile->records) {
        vector_for_each(context, &record->contexts) {
            const uint32_t stack = profile->contexts.items[*context].stack;
            chosen[*context] |= !seen[stack];
            seen[stack] = true;
        }
    }
    return NULL;
}

/* The blocks are read in the order of memory, not of the records. */
struct error *heap_summarize(const struct heap_profile *profile, struct heap_summary *summary)
{
    AUTO_FREE bool *chosen = calloc(profile->contexts.count + 1, sizeof(*chosen));
    TRY_ALLOC(chosen);
    TRY(choose_contexts(profile, chosen));
    *summary = (struct heap_summary){0};
    for (size_t context = 0; context < profile->contexts.count; context++) {
        if (chosen[context]) {
            const struct heap_block block = heap_block_of(profile, context);
            count_context(summary, &block);
        }
    }
    return NULL;
}

void heap_randomize_hotness(struct heap_profile *profile, unsigned seed)
{
    /* With this much state the sequence is that of rand(), so a seed means what it does in LLVM. */
    int32_t state[32];
    struct random_data generator = {0};
    initstate_r(seed, (char *)state, sizeof(state), &generator);
    vector_for_each(record, &profile->records) {
        vector_for_each(context, &record->contexts) {
            int32_t toss;
            random_r(&generator, &toss);
            struct heap_block block = heap_block_of(profile, *context);
            block.total_lifetime = toss % 2 ? UINT64_MAX : 0;
            block.total_lifetime_access_density = toss % 2 ? 0 : UINT64_MAX;
            heap_block_store(profile, *context, &block);
        }
    }
}
