#include "model/profile.h"

void profile_destroy(struct profile *profile)
{
    vector_destroy(&profile->functions);
    symbols_destroy(&profile->vtables);
    vector_destroy(&profile->binary_ids);
    trace_set_destroy(&profile->traces);
    arena_destroy(&profile->arena);
    *profile = (struct profile){0};
}

struct error *profile_function_names(const struct profile *profile, struct symbols *names)
{
    TRY_ALLOC(map_reserve(&names->by_md5, profile->functions.count));
    vector_for_each(function, &profile->functions)
        TRY(symbols_add(names, (struct symbol){function->name, function->name_md5}));
    return NULL;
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
