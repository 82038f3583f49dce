#include "coverage/codec/decisions.h"

enum {
    NESTING_LIMIT = 1000
};

struct open_decision {
    struct decision decision;
    uint32_t joined_count;
};

struct joined_condition {
    struct condition condition;
    uint32_t arrival;
};

struct error *decisions_begin(struct decision_builder *builder, uint32_t file_count)
{
    builder->finished.count = builder->opened.count = builder->around.count = 0;
    builder->joined.count = 0;
    if (builder->joined_by_id.count)
        map_destroy(&builder->joined_by_id);
    TRY_ALLOC(vector_reserve(&builder->owners, file_count));
    for (size_t id = 0; id < file_count; id++)
        builder->owners.items[id] = 0;
    return NULL;
}

static bool is_finished(const struct open_decision *open)
{
    return open->joined_count == open->decision.condition_count;
}

/* Regions come in order, so a decision that one has passed contains none of the later ones. */
static void move_to(struct decision_builder *builder, uint32_t file_id, struct extent extent)
{
    size_t kept = 0;
    vector_for_each(index, &builder->around) {
        const struct open_decision *const open = &builder->opened.items[*index];
        if (!is_finished(open) && open->decision.file_id == file_id &&
            position_key(open->decision.extent.end) >= position_key(extent.start))
            builder->around.items[kept++] = *index;
    }
    builder->around.count = kept;
}

struct error *decisions_open(struct decision_builder *builder, struct decision decision)
{
    if (decision.condition_count == 0 || decision.condition_count > INT16_MAX)
        return error_new(ERROR_MALFORMED, "a decision has %u conditions", decision.condition_count);
    move_to(builder, decision.file_id, decision.extent);
    if (builder->around.count == NESTING_LIMIT)
        return error_new(ERROR_UNSUPPORTED,
                         "its decisions nest more than %d deep, which is the limit", NESTING_LIMIT);
    TRY_ALLOC(vector_push(&builder->around, (uint32_t)builder->opened.count));
    TRY_ALLOC(vector_push(&builder->opened, (struct open_decision){.decision = decision}));
    return NULL;
}

static uint64_t id_key(size_t decision, uint32_t id)
{
    return decision << 16 | id;
}

/* With a NULL `condition`, any unfinished decision will do. */
static bool has_room(const struct decision_builder *builder, size_t index,
                     const struct condition *condition)
{
    size_t place;
    return !is_finished(&builder->opened.items[index]) &&
           !(condition && map_find(&builder->joined_by_id, id_key(index, condition->id), &place));
}

/* Returns its place plus 1, or 0. */
static uint32_t find_decision(struct decision_builder *builder, uint32_t file_id,
                              struct extent extent, const struct condition *condition)
{
    const uint32_t owner = builder->owners.items[file_id];
    if (owner && has_room(builder, owner - 1, condition))
        return owner;
    move_to(builder, file_id, extent);
    vector_for_each(index, &builder->around)
        if (extent_contains(builder->opened.items[*index].decision.extent, extent) &&
            has_room(builder, *index, condition))
            return *index + 1;
    return 0;
}

void decisions_add_expansion(struct decision_builder *builder, const struct region *expansion)
{
    if (builder->opened.count)
        builder->owners.items[expansion->expanded_id] =
            find_decision(builder, expansion->file_id, expansion->extent, NULL);
}

/* The number of paths that reach a condition, and how many of its incoming edges are unseen. */
struct node {
    uint64_t width;
    uint32_t unseen;
    uint32_t place; /* of the condition that has this node's index as its id */
};

struct final_edge {
    uint64_t width;
    size_t order;
    uint32_t *offset;
};

static int by_falling_width(const void *left, const void *right)
{
    const struct final_edge *const a = left, *const b = right;
    return a->width != b->width ? COMPARE(b->width, a->width) : COMPARE(a->order, b->order);
}

static struct error *malformed_decision(const struct decision *decision)
{
    return error_new(ERROR_MALFORMED, "the conditions of the decision at %u:%u do not fit together",
                     decision->extent.start.line, decision->extent.start.column);
}

/* Numbers the paths through the conditions as the compiler did: a path is the sum of its offsets.
 */
static struct error *number_paths(struct decision *decision, struct node *nodes)
{
    AUTO_VECTOR(uint32_t) queue = {0};
    AUTO_VECTOR(struct final_edge) finals = {0};
    if (nodes[0].unseen)
        return malformed_decision(decision);
    nodes[0].width = 1;
    TRY_ALLOC(vector_push(&queue, 0));
    for (size_t i = 0; i < queue.count; i++) {
        struct condition *const condition = &decision->conditions[queue.items[i]];
        const uint64_t width = nodes[queue.items[i]].width;
        for (size_t side = 0; side < 2; side++) {
            if (condition->next[side] < 0) {
                const struct final_edge edge = {width, finals.count, &condition->offsets[side]};
                TRY_ALLOC(vector_push(&finals, edge));
                continue;
            }
            struct node *const next = &nodes[condition->next[side]];
            condition->offsets[side] = (uint32_t)next->width;
            next->width = saturating_add(next->width, width);
            if (--next->unseen == 0)
                TRY_ALLOC(vector_push(&queue, (uint32_t)condition->next[side]));
        }
    }
    vector_sort(&finals, by_falling_width);
    uint64_t paths = 0;
    vector_for_each(edge, &finals) {
        *edge->offset = (uint32_t)paths;
        paths = saturating_add(paths, edge->width);
    }
    decision->path_count = (uint32_t)paths;
    if (queue.count != decision->condition_count || paths > INT32_MAX)
        return malformed_decision(decision);
    return NULL;
}

/* Puts the conditions in the order of their arrival, but id 0 first, and links them by place. */
static struct error *finish(struct decision_builder *builder, size_t index, struct arena *arena)
{
    struct decision decision = builder->opened.items[index].decision;
    const uint32_t count = decision.condition_count;
    AUTO_FREE struct node *nodes = calloc(count, sizeof(*nodes));
    TRY_ALLOC(nodes && (decision.conditions = arena_new(arena, struct condition, count)));
    for (uint32_t id = 0, first_arrival = 0; id < count; id++) {
        size_t found;
        if (!map_find(&builder->joined_by_id, id_key(index, id), &found))
            return malformed_decision(&decision);
        const struct joined_condition *const joined = &builder->joined.items[found];
        if (id == 0)
            first_arrival = joined->arrival;
        else
            nodes[id].place = joined->arrival + (joined->arrival < first_arrival);
        decision.conditions[nodes[id].place] = joined->condition;
    }
    for (size_t edge = 0; edge < 2 * (size_t)count; edge++) {
        int16_t *const next = &decision.conditions[edge / 2].next[edge % 2];
        if (*next >= (int32_t)count)
            return malformed_decision(&decision);
        if (*next >= 0) {
            *next = (int16_t)nodes[*next].place;
            nodes[*next].unseen++;
        }
    }
    TRY(number_paths(&decision, nodes));
    TRY_ALLOC(vector_push(&builder->finished, decision));
    return NULL;
}

struct error *decisions_add_condition(struct decision_builder *builder, const struct branch *branch,
                                      struct condition condition, struct arena *arena)
{
    const uint32_t found = find_decision(builder, branch->file_id, branch->extent, &condition);
    if (!found)
        return NULL;
    struct open_decision *const open = &builder->opened.items[found - 1];
    TRY_ALLOC(
        map_add(&builder->joined_by_id, id_key(found - 1, condition.id), builder->joined.count));
    TRY_ALLOC(
        vector_push(&builder->joined, (struct joined_condition){condition, open->joined_count++}));
    return is_finished(open) ? finish(builder, found - 1, arena) : NULL;
}

void decision_builder_destroy(struct decision_builder *builder)
{
    vector_destroy(&builder->finished);
    vector_destroy(&builder->opened);
    vector_destroy(&builder->around);
    vector_destroy(&builder->owners);
    vector_destroy(&builder->joined);
    map_destroy(&builder->joined_by_id);
}
