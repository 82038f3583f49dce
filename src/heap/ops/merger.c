#include "heap/ops/merger.h"

/* The figures that add up within a process, but not across processes, which need not overlap. */
struct level {
    uint64_t mapped_bytes, growth;
};

/* One run on its way into the total, with the total's number for each of its own. */
struct transfer {
    struct heap_merger *merger;
    struct heap_profile *run;
    uint64_t weight;
    bool has_peak;             /* this run's peak is the highest so far */
    uint32_t *frames, *stacks; /* NULL if the total already has the run's stacks, as they are */
    uint32_t *contexts;
    VECTOR(struct level) levels; /* of the total's contexts for which this run has one */
    struct map level_map;
};

static void transfer_destroy(struct transfer *transfer)
{
    free(transfer->frames);
    free(transfer->stacks);
    free(transfer->contexts);
    vector_destroy(&transfer->levels);
    map_destroy(&transfer->level_map);
}

static struct error *transfer_stacks(struct transfer *transfer)
{
    const struct heap_stacks *const from = &transfer->run->stacks;
    struct heap_stacks *const to = &transfer->merger->total.stacks;
    TRY_ALLOC(transfer->frames = calloc(from->frames.count + 1, sizeof(uint32_t)));
    TRY_ALLOC(transfer->stacks = calloc(from->nodes.count + 1, sizeof(uint32_t)));
    for (size_t i = 0; i < from->frames.count; i++)
        TRY(heap_frame_add(to, &from->frames.items[i], &transfer->frames[i]));
    for (uint32_t stack = 1; stack <= from->nodes.count; stack++) {
        transfer->stacks[stack] = transfer->stacks[heap_stack_caller(from, stack)];
        TRY(heap_stack_push(to, &transfer->stacks[stack],
                            transfer->frames[heap_stack_top_index(from, stack)]));
    }
    return NULL;
}

static uint32_t stack_in_total(const struct transfer *transfer, uint32_t stack)
{
    return transfer->stacks ? transfer->stacks[stack] : stack;
}

/* What merging `weight` copies of the block would give, by doubling. */
static struct heap_block weighted(struct heap_block block, uint64_t weight)
{
    struct heap_block sum = block;
    for (uint64_t rest = weight - 1; rest; rest >>= 1) {
        const struct heap_block copy = block;
        if (rest & 1)
            heap_block_merge(&sum, &copy);
        heap_block_merge(&block, &copy);
    }
    return sum;
}

static uint64_t add_weighted(uint64_t total, uint64_t value, uint64_t weight)
{
    return saturating_add(total, saturating_multiply(value, weight));
}

static struct error *add_histogram(struct heap_context *into, const struct heap_context *from,
                                   uint64_t weight)
{
    TRY(heap_histogram_reserve(into, from->histogram_size));
    for (size_t i = 0; i < from->histogram_size; i++)
        into->histogram[i] = add_weighted(into->histogram[i], from->histogram[i], weight);
    return NULL;
}

static struct error *add_level(struct transfer *transfer, uint32_t context, struct level more)
{
    size_t index;
    if (!map_find(&transfer->level_map, context, &index)) {
        index = transfer->levels.count;
        TRY_ALLOC(vector_push(&transfer->levels, (struct level){0}));
        TRY_ALLOC(map_add(&transfer->level_map, context, index));
    }
    struct level *const level = &transfer->levels.items[index];
    level->mapped_bytes = saturating_add(level->mapped_bytes, more.mapped_bytes);
    level->growth = saturating_add(level->growth, more.growth);
    struct heap_usage *const into = &transfer->merger->total.usages.items[context];
    into->mapped_bytes = MAX(into->mapped_bytes, level->mapped_bytes);
    into->growth = MAX(into->growth, level->growth);
    return NULL;
}

static struct error *add_usage(struct transfer *transfer, uint32_t context, bool is_new,
                               struct heap_usage from)
{
    struct heap_usage *const into = &transfer->merger->total.usages.items[context];
    const uint64_t weight = transfer->weight;
    if (transfer->has_peak || transfer->merger->keeps_all_peaks)
        into->peak_bytes = saturating_add(into->peak_bytes, from.peak_bytes);
    into->live_blocks = add_weighted(into->live_blocks, from.live_blocks, weight);
    into->live_bytes = add_weighted(into->live_bytes, from.live_bytes, weight);
    into->short_lived_blocks =
        add_weighted(into->short_lived_blocks, from.short_lived_blocks, weight);
    into->lost_blocks = add_weighted(into->lost_blocks, from.lost_blocks, weight);
    into->lost_bytes = add_weighted(into->lost_bytes, from.lost_bytes, weight);
    into->unscanned_bytes = add_weighted(into->unscanned_bytes, from.unscanned_bytes, weight);
    into->by_new |= from.by_new;
    into->is_mapping = from.is_mapping && (is_new || into->is_mapping);
    into->was_scanned |= from.was_scanned;
    into->stack_cut |= from.stack_cut;
    into->accesses_unknown |= from.accesses_unknown;
    if (!from.mapped_bytes && !from.growth)
        return NULL;
    return add_level(transfer, context, (struct level){from.mapped_bytes, from.growth});
}

/*
 * A forked child's record of inherited blocks is of the same blocks as its parent's. Counting them
 * again would thin out their accesses, until a busy table looked cold.
 */
static struct heap_block join_blocks(struct heap_block a, bool a_is_inherited, struct heap_block b,
                                     bool b_is_inherited)
{
    struct heap_block sum = a;
    heap_block_merge(&sum, &b);
    if (a_is_inherited && b_is_inherited) {
        sum.alloc_count = MAX(a.alloc_count, b.alloc_count);
        sum.total_size = MAX(a.total_size, b.total_size);
        sum.total_lifetime = MAX(a.total_lifetime, b.total_lifetime);
    } else if (a_is_inherited || b_is_inherited) {
        const struct heap_block *const own = a_is_inherited ? &b : &a;
        sum.alloc_count = own->alloc_count;
        sum.total_size = own->total_size;
        sum.total_lifetime = own->total_lifetime;
    }
    return sum;
}

static struct error *transfer_context(struct transfer *transfer, size_t index)
{
    struct heap_merger *const merger = transfer->merger;
    struct heap_profile *const total = &merger->total;
    const struct heap_context *const context = &transfer->run->contexts.items[index];
    const uint32_t stack = stack_in_total(transfer, context->stack);
    struct heap_block block = weighted(heap_block_of(transfer->run, index), transfer->weight);
    uint32_t *const target = &transfer->contexts[index];
    size_t known;
    const bool is_new = !map_find(&merger->context_map, stack, &known);
    if (!is_new) {
        struct heap_context *const earlier = &total->contexts.items[known];
        block = join_blocks(block, context->is_inherited, heap_block_of(total, known),
                            earlier->is_inherited);
        earlier->is_inherited &= context->is_inherited;
        heap_block_store(total, known, &block);
        *target = (uint32_t)known;
    } else {
        TRY(heap_context_add(total, stack, &block, target));
        total->contexts.items[*target].is_inherited = context->is_inherited;
        TRY_ALLOC(map_add(&merger->context_map, stack, *target));
    }
    if (total->keeps_usage)
        TRY(add_usage(transfer, *target, is_new, heap_usage_of(transfer->run, index)));
    return add_histogram(&total->contexts.items[*target], context, transfer->weight);
}

static int compare_guids(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void make_callees_a_set(struct heap_call_site *call)
{
    vector_sort(&call->callees, compare_guids);
    size_t kept = 0;
    vector_for_each(callee, &call->callees)
        if (!kept || call->callees.items[kept - 1] != *callee)
            call->callees.items[kept++] = *callee;
    call->callees.count = kept;
}

static uint64_t pair_key(const struct heap_merger *merger, const struct heap_record *record,
                         uint32_t number)
{
    return (uint64_t)(record - merger->total.records.items) << 32 | number;
}

static struct error *transfer_call(const struct transfer *transfer, struct heap_record *record,
                                   const struct heap_call_site *call)
{
    struct heap_merger *const merger = transfer->merger;
    const uint32_t stack = stack_in_total(transfer, call->stack);
    const uint64_t key = pair_key(merger, record, stack);
    size_t index;
    if (!map_find(&merger->call_map, key, &index)) {
        index = record->calls.count;
        TRY_ALLOC(vector_push(&record->calls, (struct heap_call_site){.stack = stack}));
        TRY_ALLOC(map_add(&merger->call_map, key, index));
    }
    struct heap_call_site *const target = &record->calls.items[index];
    vector_for_each(callee, &call->callees) {
        if (target->callees.count == target->callees.capacity) {
            make_callees_a_set(target);
            TRY_ALLOC(vector_reserve(&target->callees, 2 * target->callees.count));
        }
        TRY_ALLOC(vector_push(&target->callees, *callee));
    }
    return NULL;
}

static struct error *transfer_record(const struct transfer *transfer,
                                     const struct heap_record *from)
{
    struct heap_merger *const merger = transfer->merger;
    struct heap_record *record;
    TRY(heap_record_add(&merger->total, from->guid, &record));
    vector_for_each(own_number, &from->contexts) {
        const uint32_t context = transfer->contexts[*own_number];
        const uint64_t key = pair_key(merger, record, context);
        size_t unused;
        if (map_find(&merger->listed_map, key, &unused))
            continue;
        TRY_ALLOC(vector_push(&record->contexts, context));
        TRY_ALLOC(map_add(&merger->listed_map, key, 0));
    }
    vector_for_each(call, &from->calls)
        TRY(transfer_call(transfer, record, call));
    return NULL;
}

static struct error *transfer_data_access(const struct transfer *transfer)
{
    struct heap_data_access *const total = &transfer->merger->total.data_access;
    vector_for_each(datum, &transfer->run->data_access.data) {
        struct heap_datum scaled = *datum;
        scaled.count = saturating_multiply(datum->count, transfer->weight);
        TRY(heap_datum_add(total, scaled));
    }
    if (transfer->run->data_access.data.count)
        heap_data_access_combine(total);
    return NULL;
}

static struct error *transfer_processes(const struct transfer *transfer)
{
    vector_for_each(process, &transfer->run->processes) {
        vector_for_each(share, &process->timeline.shares)
            share->context = transfer->contexts[share->context];
        TRY(heap_processes_add(&transfer->merger->total.processes, process));
    }
    return NULL;
}

static uint64_t lower_if_known(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

/* Peaks of different processes do not add up, so the contexts' shares are those of the highest. */
static void transfer_origin(struct transfer *transfer)
{
    struct heap_profile *const total = &transfer->merger->total;
    struct heap_origin *const into = &total->origin;
    const struct heap_origin *const from = &transfer->run->origin;
    transfer->has_peak = from->peak_bytes != into->peak_bytes
                             ? from->peak_bytes > into->peak_bytes
                             : from->peak_run_id > into->peak_run_id;
    if (transfer->has_peak) {
        into->peak_bytes = from->peak_bytes;
        into->peak_run_id = from->peak_run_id;
    }
    if (transfer->has_peak && !transfer->merger->keeps_all_peaks)
        vector_for_each(usage, &total->usages)
            usage->peak_bytes = 0;
    into->runs += from->runs;
    into->raw_runs += from->raw_runs;
    into->raw_stacks += from->raw_stacks;
    into->cut_stacks += from->cut_stacks;
    into->has_estimates |= from->has_estimates;
    into->runs_with_usage += from->runs_with_usage;
    into->runs_with_timeline += from->runs_with_timeline;
    into->runs_scanned += from->runs_scanned;
    into->runs_with_gaps += from->runs_with_gaps;
    into->peak_mapped_bytes = MAX(into->peak_mapped_bytes, from->peak_mapped_bytes);
    into->runs_without_access_counts += from->runs_without_access_counts;
    into->runs_dumped_early += from->runs_dumped_early;
    into->duration = MAX(into->duration, from->duration);
    into->stack_limit = lower_if_known(into->stack_limit, from->stack_limit);
    into->missing_fields |= from->missing_fields;
    into->release = (unsigned)lower_if_known(into->release, from->release);
}

static struct error *transfer_run(struct heap_merger *merger, struct heap_profile *run,
                                  uint64_t weight)
{
    AUTO(transfer) transfer = {.merger = merger, .run = run, .weight = weight};
    transfer_origin(&transfer);
    TRY_ALLOC(map_reserve(&merger->context_map, run->contexts.count) &&
              map_reserve(&merger->listed_map, run->contexts.count));
    if (run->stacks.nodes.count)
        TRY(transfer_stacks(&transfer));
    TRY_ALLOC(transfer.contexts = calloc(run->contexts.count + 1, sizeof(uint32_t)));
    for (size_t i = 0; i < run->contexts.count; i++)
        TRY(transfer_context(&transfer, i));
    vector_for_each(record, &run->records)
        TRY(transfer_record(&transfer, record));
    TRY(transfer_processes(&transfer));
    return transfer_data_access(&transfer);
}

/* Passes the lone run so far through the maps. Its stacks stay, and keep their numbers. */
static struct error *start_combining(struct heap_merger *merger)
{
    AUTO(heap_profile) first = TAKE(merger->total);
    merger->total = heap_profile_like(&first);
    merger->total.stacks = TAKE(first.stacks);
    merger->combined = true;
    return transfer_run(merger, &first, 1);
}

struct error *heap_merger_add(struct heap_merger *merger, struct heap_profile *run, uint64_t weight)
{
    AUTO(heap_profile) taken = TAKE(*run);
    *run = heap_profile_like(&taken);
    if (!merger->total.origin.runs) {
        merger->total = weight == 1 ? TAKE(taken) : heap_profile_like(&taken);
        if (weight == 1)
            return NULL;
    }
    if (!merger->combined)
        TRY(start_combining(merger));
    return transfer_run(merger, &taken, weight);
}

static int compare_records(const void *a, const void *b)
{
    return COMPARE(((const struct heap_record *)a)->guid, ((const struct heap_record *)b)->guid);
}

static int compare_contexts(const void *a, const void *b, void *total)
{
    const struct heap_profile *const profile = total;
    return heap_stack_compare(&profile->stacks, profile->contexts.items[*(const uint32_t *)a].stack,
                              profile->contexts.items[*(const uint32_t *)b].stack);
}

static int compare_calls(const void *a, const void *b, void *stacks)
{
    return heap_stack_compare(stacks, ((const struct heap_call_site *)a)->stack,
                              ((const struct heap_call_site *)b)->stack);
}

/* Writers follow the records, so this is what frees their output from the order of the runs. */
static struct error *sort_records(struct heap_profile *profile)
{
    vector_sort(&profile->records, compare_records);
    map_destroy(&profile->record_map);
    for (size_t i = 0; i < profile->records.count; i++) {
        struct heap_record *const record = &profile->records.items[i];
        TRY_ALLOC(map_add(&profile->record_map, record->guid, i));
        if (record->contexts.count)
            qsort_r(record->contexts.items, record->contexts.count, sizeof(uint32_t),
                    compare_contexts, profile);
        if (record->calls.count)
            qsort_r(record->calls.items, record->calls.count, sizeof(struct heap_call_site),
                    compare_calls, &profile->stacks);
        vector_for_each(call, &record->calls)
            make_callees_a_set(call);
    }
    return NULL;
}

struct error *heap_merger_finish(struct heap_merger *merger, struct heap_profile *profile)
{
    if (merger->always_combine && !merger->combined)
        TRY(start_combining(merger));
    if (merger->combined)
        TRY(sort_records(&merger->total));
    heap_processes_sort(&merger->total.processes);
    *profile = TAKE(merger->total);
    heap_merger_destroy(merger);
    return NULL;
}

void heap_merger_destroy(struct heap_merger *merger)
{
    heap_profile_destroy(&merger->total);
    map_destroy(&merger->context_map);
    map_destroy(&merger->listed_map);
    map_destroy(&merger->call_map);
    merger->combined = false;
}
