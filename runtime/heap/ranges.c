/* A treap: a search tree that stays shallow because it is also a heap, by a hash of each start. */
#include "heap/ranges.h"

#include "heap/stack.h"

static uint64_t priority(const struct range *range)
{
    return hash_frame(hash_frame(0, range->start), 0);
}

struct range *pmh_range_after(const struct ranges *ranges, uintptr_t address)
{
    struct range *found = NULL;
    for (struct range *range = ranges->root; range;) {
        if (range->end > address) {
            found = range;
            range = range->lower;
        } else {
            range = range->higher;
        }
    }
    return found;
}

struct range *pmh_range_add(struct ranges *ranges, uintptr_t start, uintptr_t end)
{
    struct range *added = ranges->spare;
    if (added)
        ranges->spare = added->lower;
    else if (!(added = pmh_arena_allocate(&ranges->arena, sizeof *added, sizeof(void *))))
        return NULL;
    *added = (struct range){.start = start, .end = end};
    struct range **link = &ranges->root;
    while (*link && priority(*link) > priority(added))
        link = start < (*link)->start ? &(*link)->lower : &(*link)->higher;

    /* The subtree that was in this place is divided between the two sides. */
    struct range **lower = &added->lower, **higher = &added->higher;
    for (struct range *rest = *link; rest;) {
        if (rest->start < start) {
            *lower = rest;
            lower = &rest->higher;
            rest = *lower;
        } else {
            *higher = rest;
            higher = &rest->lower;
            rest = *higher;
        }
    }
    *lower = *higher = NULL;
    return *link = added;
}

bool pmh_ranges_split_at(struct ranges *ranges, uintptr_t address)
{
    struct range *first = pmh_range_after(ranges, address);
    if (!first || first->start >= address)
        return true;
    struct range *second = pmh_range_add(ranges, address, first->end);
    if (!second)
        return false;
    second->context = first->context;
    second->is_anonymous = first->is_anonymous;
    first->end = address;
    return true;
}

void pmh_range_remove(struct ranges *ranges, struct range *range)
{
    struct range **link = &ranges->root;
    while (*link != range)
        link = range->start < (*link)->start ? &(*link)->lower : &(*link)->higher;
    struct range *lower = range->lower, *higher = range->higher;
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *link = lower;
            link = &lower->higher;
            lower = *link;
        } else {
            *link = higher;
            link = &higher->lower;
            higher = *link;
        }
    }
    *link = lower ?: higher;
    range->lower = ranges->spare;
    ranges->spare = range;
}
