#include "count/model/profile.h"

#include "count/model/hashes.h"

void profile_destroy(struct profile *profile)
{
    vector_destroy(&profile->functions);
    symbols_destroy(&profile->vtables);
    symbols_destroy(&profile->callees);
    vector_destroy(&profile->binary_ids);
    trace_set_destroy(&profile->traces);
    arena_destroy(&profile->arena);
    *profile = (struct profile){0};
}

void profile_adopt_traits(struct profile *profile, const struct profile *part)
{
    profile->variant |= part->variant;
    const struct origin origin = hashes_examine(part);
    profile->origin.indexed_versions |= origin.indexed_versions;
    profile->origin.may_shorten_hashes |= origin.may_shorten_hashes;
    profile->origin.needs_old_version |= origin.needs_old_version && part->functions.count;
    profile->has_gpu_uniformity |= part->has_gpu_uniformity;
}

struct error *profile_names(const struct profile *profile, struct symbols *names)
{
    TRY_ALLOC(map_reserve(&names->by_md5, profile->functions.count));
    vector_for_each(function, &profile->functions)
        TRY(symbols_add(names, (struct symbol){function->name, function->name_md5}));
    TRY(symbols_add_list(names, &profile->vtables.list));
    return symbols_add_list(names, &profile->callees.list);
}

size_t profile_name_run(const struct profile *profile, size_t first)
{
    const struct function *const functions = profile->functions.items;
    size_t end = first + 1;
    while (end < profile->functions.count && functions[end].name_md5 == functions[first].name_md5)
        end++;
    return end - first;
}

bool function_ran(const struct function *function)
{
    for (uint32_t i = 0; i < function->bitmap_size; i++)
        if (function->bitmap[i])
            return true;
    return function_max_count(function) > 0;
}

uint64_t function_total(const struct function *function)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < function->counter_count; i++)
        total = saturating_add(total, function->counters[i]);
    return total;
}

uint64_t function_max_count(const struct function *function)
{
    uint64_t max = 0;
    for (uint32_t i = 0; i < function->counter_count; i++)
        max = MAX(max, function->counters[i]);
    return max;
}
