#include "heap/codec/listing.h"

#include "base/hash.h"

/* The contexts with one stack and one info block, and how far a record has used them up. */
struct alike_contexts {
    uint64_t guid;
    uint32_t first, current;
    uint32_t uses; /* of `current`, by that record */
};

struct error *heap_listing_expect(struct heap_listing *listing, size_t sites, size_t frames)
{
    TRY_ALLOC(vector_reserve(&listing->groups, sites) &&
              vector_reserve(&listing->next_alike, sites) &&
              map_reserve(&listing->group_map, sites));
    return heap_profile_expect(listing->profile, sites, frames);
}

/* More than once where a recursive function is inlined into itself. */
static uint32_t times_listed(const struct heap_stacks *stacks, uint32_t stack, uint64_t guid)
{
    uint32_t times = 0;
    for (; stack != HEAP_EMPTY_STACK; stack = heap_stack_caller(stacks, stack)) {
        const struct heap_frame *const frame = heap_stack_top(stacks, stack);
        times += frame->guid == guid;
        if (!frame->is_inline)
            break;
    }
    return times;
}

/* Moves the group on to the context that the next site of the record stands for, if it has one. */
static bool advance(const struct heap_listing *listing, struct alike_contexts *group, uint64_t guid)
{
    const struct heap_profile *const profile = listing->profile;
    const uint32_t stack = profile->contexts.items[group->first].stack;
    if (group->guid != guid) {
        *group = (struct alike_contexts){guid, group->first, group->first, 1};
        return true;
    }
    if (group->uses++ < times_listed(&profile->stacks, stack, guid))
        return true;
    group->uses = 1;
    if (!listing->next_alike.items[group->current])
        return false;
    group->current = listing->next_alike.items[group->current];
    return true;
}

static struct alike_contexts *find_group(const struct heap_listing *listing, uint64_t key,
                                         uint32_t context)
{
    const struct heap_profile *const profile = listing->profile;
    const size_t size = heap_field_count(profile->fields) * sizeof(uint64_t);
    struct map_search search = map_search(&listing->group_map, key);
    for (size_t i; map_next(&search, &i);) {
        const uint32_t other = listing->groups.items[i].first;
        if (profile->contexts.items[other].stack == profile->contexts.items[context].stack &&
            memcmp(heap_values_of(profile, other), heap_values_of(profile, context), size) == 0)
            return &listing->groups.items[i];
    }
    return NULL;
}

struct error *heap_listing_add(struct heap_listing *listing, struct heap_record *record,
                               uint32_t stack, const struct heap_block *block)
{
    struct heap_profile *const profile = listing->profile;
    uint32_t context;
    TRY(heap_context_add(profile, stack, block, &context));
    const size_t size = heap_field_count(profile->fields) * sizeof(uint64_t);
    const uint64_t key = hash_pair(hash_bytes(heap_values_of(profile, context), size), stack);
    struct alike_contexts *const group = find_group(listing, key, context);
    if (group && advance(listing, group, record->guid)) {
        heap_context_take_back(profile);
        TRY_ALLOC(vector_push(&record->contexts, group->current));
        return NULL;
    }
    TRY_ALLOC(vector_push(&listing->next_alike, 0) && vector_push(&record->contexts, context));
    if (group) {
        listing->next_alike.items[group->current] = context;
        group->current = context;
        return NULL;
    }
    const struct alike_contexts added = {record->guid, context, context, 1};
    TRY_ALLOC(vector_push(&listing->groups, added));
    TRY_ALLOC(map_add(&listing->group_map, key, listing->groups.count - 1));
    return NULL;
}

void heap_listing_destroy(struct heap_listing *listing)
{
    vector_destroy(&listing->groups);
    map_destroy(&listing->group_map);
    vector_destroy(&listing->next_alike);
}
