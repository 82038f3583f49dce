#include "model/heap_hotness.h"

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

struct error *heap_summarize(const struct heap_profile *profile, struct heap_summary *summary)
{
    AUTO_FREE bool *counted = calloc(profile->stacks.nodes.count + 1, sizeof(*counted));
    TRY_ALLOC(counted);
    *summary = (struct heap_summary){0};
    vector_for_each(record, &profile->records) {
        for (size_t i = 0; i < record->contexts.count; i++) {
            __builtin_prefetch(&counted[heap_record_look_ahead(profile, record, i)]);
            const uint32_t context = record->contexts.items[i];
            const uint32_t stack = profile->contexts.items[context].stack;
            if (counted[stack])
                continue;
            counted[stack] = true;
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
