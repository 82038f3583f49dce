#include "coverage/ops/groups.h"

#include "base/hash.h"
#include "coverage/ops/union.h"

struct member {
    struct position start;
    size_t order;
    const struct instantiation *function;
};

struct member_vector VECTOR_OF(struct member);

static int by_start(const void *left, const void *right)
{
    const struct member *const a = left, *const b = right;
    if (position_key(a->start) != position_key(b->start))
        return COMPARE(position_key(a->start), position_key(b->start));
    return COMPARE(a->order, b->order);
}

/* Gives sorted members that have one body the earliest of their starts, and sorts them again. */
static struct error *align_constructors(struct member_vector *members)
{
    AUTO(map) by_body = {0};
    bool has_moved = false;
    vector_for_each(member, members) {
        const struct mapping *const mapping = member->function->mapping;
        const struct extent body = mapping_file_body(mapping, mapping->main_id);
        const uint64_t key = hash_pair(position_key(body.start), position_key(body.end));
        size_t first;
        if (map_find(&by_body, key, &first)) {
            has_moved |= position_key(member->start) != position_key(members->items[first].start);
            member->start = members->items[first].start;
        } else if (position_key(body.start) != position_key(member->start)) {
            TRY_ALLOC(map_add(&by_body, key, (size_t)(member - members->items)));
        }
    }
    if (has_moved)
        vector_sort(members, by_start);
    return NULL;
}

/* Whether `a` is the better one to name a group after. */
static bool names_better(const struct instantiation *a, const struct instantiation *b)
{
    if (!instantiation_count(a) != !instantiation_count(b))
        return instantiation_count(a);
    return span_compare(a->name, b->name) < 0;
}

static struct error *unite_members(struct function_group *group, struct arena *arena)
{
    group->whole = group->members[0];
    if (group->member_count == 1)
        return NULL;
    AUTO_VECTOR(const struct instantiation *) real = {0};
    const struct instantiation *named = group->members[0];
    for (size_t i = 0; i < group->member_count; i++) {
        if (!mapping_is_placeholder(group->members[i]->mapping))
            TRY_ALLOC(vector_push(&real, group->members[i]));
        if (names_better(group->members[i], named))
            named = group->members[i];
    }
    struct instantiation *const whole = arena_copy(arena, named, sizeof(*named));
    TRY_ALLOC(group->whole = whole);
    TRY(instantiation_union(real.items, real.count, UNION_ADDS, arena, whole));
    whole->name = named->name;
    whole->display_name = named->display_name;
    return NULL;
}

struct error *groups_find(const struct covered_file *file, struct coverage_rules rules,
                          struct arena *arena, struct function_group_vector *groups)
{
    AUTO_FREE struct member_vector all = {0};
    TRY_ALLOC(vector_reserve(&all, file->instantiations.count));
    vector_for_each(function, &file->instantiations)
        if (instantiation_file(*function) == file) {
            all.items[all.count] =
                (struct member){instantiation_start(*function), all.count, *function};
            all.count++;
        }
    vector_sort(&all, by_start);
    if (!rules.as_llvm)
        TRY(align_constructors(&all));

    const struct instantiation **members =
        arena_new(arena, const struct instantiation *, all.count);
    TRY_ALLOC(members);
    for (size_t i = 0; i < all.count;) {
        struct function_group group = {.start = all.items[i].start, .members = members};
        for (; i < all.count && position_key(all.items[i].start) == position_key(group.start);
             i++) {
            group.count += instantiation_count(all.items[i].function);
            if (!all.items[i].function->is_filtered_out)
                members[group.member_count++] = all.items[i].function;
        }
        members += group.member_count;
        if (!group.member_count)
            continue;
        if (!rules.as_llvm)
            TRY(unite_members(&group, arena));
        TRY_ALLOC(vector_push(groups, group));
    }
    return NULL;
}
