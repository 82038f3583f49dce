/* A context's census record starts as the sum of its tallies, and then takes each live block. */
#include "heap/census.h"

#include "heap/blocks.h"

struct census {
    uint64_t number;
    struct moment now;
    unsigned shard;
    bool is_scanned;
};

static struct heap_census_record *record_of(struct context *context, uint64_t number)
{
    if (!context->census)
        context->census =
            pmh_record_add(HEAP_RECORD_CENSUS, context_number(context), sizeof *context->census);
    struct heap_census_record *record = context->census;
    if (!record || record->census == number)
        return record;
    *record = (struct heap_census_record){.record = record->record, .census = number};
    const struct heap_tally_record *tallies[SHARD_COUNT + 1];
    for (size_t i = 0, count = pmh_context_tallies(context, tallies); i < count; i++)
        heap_block_join(&record->sum, &tallies[i]->freed);
    if (INSTRUMENTED && pmh_histogram_mode)
        pmh_histogram_begin_census(context);
    return record;
}

static void count_block(struct live_block live, void *argument)
{
    const struct census *census = argument;
    const struct block block = *live.block;
    const struct life life = block_life(block, live.address, census->now);
    const bool is_inherited = context_is_inherited(block.context);
    if (is_inherited && life.accesses == 0)
        return;
    struct context *context = context_with_id(block.context);
    if (is_inherited)
        context = pmh_context_inherit(context, census->shard);
    struct heap_census_record *record = context ? record_of(context, census->number) : NULL;
    if (!record)
        return;
    sum_life(&record->sum, life);
    if (INSTRUMENTED && pmh_histogram_mode)
        pmh_histogram_add(context, OF_CENSUS, live.address, life.size);
    if (is_inherited)
        return;
    record->live_blocks++;
    record->live_bytes += life.size;
    if (census->is_scanned && !block.is_reachable) {
        record->lost_blocks++;
        record->lost_bytes += life.size;
    }
}

void pmh_take_census(unsigned shard, bool is_scanned)
{
    static uint64_t last_number;
    struct census census = {++last_number, {pmh_clock_read(), current_cpu()}, shard, is_scanned};
    if (INSTRUMENTED || context_count() > 0)
        pmh_blocks_visit(count_block, &census);
    __atomic_store_n(&pmh_process->census, census.number, __ATOMIC_RELEASE);
}
