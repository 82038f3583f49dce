#include "heap/model/profile.h"

#include "base/pages.h"

struct error *heap_profile_expect(struct heap_profile *profile, size_t contexts, size_t frames)
{
    struct heap_stacks *const stacks = &profile->stacks;
    TRY_ALLOC(vector_reserve(&profile->contexts, contexts) &&
              vector_reserve(&profile->values, contexts * heap_field_count(profile->fields) + 1) &&
              vector_reserve(&stacks->nodes, frames) && map_reserve(&stacks->branch_map, contexts));
    vector_prefer_huge_pages(&profile->values);
    vector_prefer_huge_pages(&stacks->nodes);
    prefer_huge_pages(stacks->branch_map.slots,
                      stacks->branch_map.capacity * sizeof(*stacks->branch_map.slots));
    return NULL;
}

struct error *heap_context_add(struct heap_profile *profile, uint32_t stack,
                               const struct heap_block *block, uint32_t *context)
{
    if (profile->contexts.count == UINT32_MAX)
        return error_new(ERROR_UNSUPPORTED, "more than %u contexts", UINT32_MAX);
    const size_t value_count = profile->values.count + heap_field_count(profile->fields);
    TRY_ALLOC(vector_reserve(&profile->values, value_count + 1));
    if (profile->keeps_usage)
        TRY_ALLOC(vector_push(&profile->usages, (struct heap_usage){0}));
    *context = (uint32_t)profile->contexts.count;
    TRY_ALLOC(vector_push(&profile->contexts, (struct heap_context){.stack = stack}));
    profile->values.count = value_count;
    heap_block_store(profile, *context, block);
    return NULL;
}

void heap_context_take_back(struct heap_profile *profile)
{
    profile->contexts.count--;
    profile->values.count -= heap_field_count(profile->fields);
    profile->usages.count -= profile->keeps_usage;
}

struct heap_block heap_block_of(const struct heap_profile *profile, size_t context)
{
    struct heap_block block = {0};
    const uint64_t *value = heap_values_of(profile, context);
    for (uint32_t rest = profile->fields; rest; rest &= rest - 1)
        heap_field_set(&block, heap_field_at(heap_first_field(rest)), *value++);
    return block;
}

void heap_block_store(struct heap_profile *profile, size_t context, const struct heap_block *block)
{
    uint64_t *value = profile->values.items + context * heap_field_count(profile->fields);
    for (uint32_t rest = profile->fields; rest; rest &= rest - 1)
        *value++ = heap_field_get(block, heap_field_at(heap_first_field(rest)));
}

struct error *heap_histogram_reserve(struct heap_context *context, uint32_t size)
{
    if (size <= context->histogram_size)
        return NULL;
    uint64_t *const entries = reallocarray(context->histogram, size, sizeof(*entries));
    TRY_ALLOC(entries);
    const size_t added = size - context->histogram_size;
    memset(entries + context->histogram_size, 0, added * sizeof(*entries));
    context->histogram = entries;
    context->histogram_size = size;
    return NULL;
}

struct error *heap_record_add(struct heap_profile *profile, uint64_t guid,
                              struct heap_record **record)
{
    size_t index;
    if (!map_find(&profile->record_map, guid, &index)) {
        index = profile->records.count;
        TRY_ALLOC(vector_push(&profile->records, (struct heap_record){.guid = guid}));
        TRY_ALLOC(map_add(&profile->record_map, guid, index));
    }
    *record = &profile->records.items[index];
    return NULL;
}

void heap_profile_destroy(struct heap_profile *profile)
{
    vector_for_each(context, &profile->contexts)
        free(context->histogram);
    vector_for_each(record, &profile->records) {
        vector_for_each(call, &record->calls)
            vector_destroy(&call->callees);
        vector_destroy(&record->calls);
        vector_destroy(&record->contexts);
    }
    heap_stacks_destroy(&profile->stacks);
    vector_destroy(&profile->contexts);
    vector_destroy(&profile->values);
    vector_destroy(&profile->usages);
    vector_destroy(&profile->records);
    map_destroy(&profile->record_map);
    heap_data_access_destroy(&profile->data_access);
    heap_processes_destroy(&profile->processes);
    *profile = heap_profile_like(profile);
}
