/* Looking into a profile: functions, heap sites and their frames. */
#include "api/handles.h"
#include "api/sized.h"

bool pm_profile_function(const struct pm_profile *profile, size_t index,
                         struct pm_function *function)
{
    if (index >= profile->sum.counts.functions.count)
        return false;
    const struct function *const found = &profile->sum.counts.functions.items[index];
    const struct pm_function result = {
        .name = found->name.data, /* a merge ends its copies of the names with a NUL */
        .hash = found->hash,
        .counters = found->counters,
        .counter_count = found->counter_count,
    };
    return sized_export(function, &result, sizeof(result));
}

static size_t functions_before(const struct profile *counts, struct span name)
{
    size_t low = 0;
    for (size_t high = counts->functions.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (span_compare(counts->functions.items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool pm_profile_find_function(const struct pm_profile *profile, const char *name, size_t index,
                              struct pm_function *function)
{
    const struct profile *const counts = &profile->sum.counts;
    const size_t first = functions_before(counts, span_of(name));
    return index < counts->functions.count - first &&
           span_equal(counts->functions.items[first + index].name, span_of(name)) &&
           pm_profile_function(profile, first + index, function);
}

bool pm_profile_heap_site(const struct pm_profile *profile, size_t index, struct pm_heap_site *site)
{
    if (index >= profile->sum.heap.contexts.count)
        return false;
    const struct heap_block block = heap_block_of(&profile->sum.heap, index);
    const struct pm_heap_site result = {
        .stack = profile->sum.heap.contexts.items[index].stack,
        .allocations = block.alloc_count,
        .bytes = block.total_size,
        .accesses = block.total_access_count,
        .lifetime_ms = block.total_lifetime,
    };
    return sized_export(site, &result, sizeof(result));
}

bool pm_profile_find_heap_site(const struct pm_profile *profile, const char *function, size_t index,
                               struct pm_heap_site *site)
{
    size_t found;
    if (!map_find(&profile->sum.heap.record_map, heap_guid(span_of(function)), &found))
        return false;
    const struct heap_record *const record = &profile->sum.heap.records.items[found];
    return index < record->contexts.count &&
           pm_profile_heap_site(profile, record->contexts.items[index], site);
}

bool pm_profile_next_frame(const struct pm_profile *profile, uint64_t *stack,
                           struct pm_frame *frame)
{
    const struct heap_stacks *const stacks = &profile->sum.heap.stacks;
    if (*stack == HEAP_EMPTY_STACK || *stack > stacks->nodes.count)
        return false;
    const struct heap_frame *const top = heap_stack_top(stacks, (uint32_t)*stack);
    const struct pm_frame result = {
        .function = top->function,
        .guid = top->guid,
        .line_offset = top->line_offset,
        .column = top->column,
        .is_inline = top->is_inline,
    };
    if (!sized_export(frame, &result, sizeof(result)))
        return false;
    *stack = heap_stack_caller(stacks, (uint32_t)*stack);
    return true;
}
