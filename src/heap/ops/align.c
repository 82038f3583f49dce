#include "heap/ops/align.h"

#include "base/hash.h"

#define NO_FRAME UINT32_MAX

enum {

    PAIRING_LIMIT = 1 << 20, /* pairs of calls in one function; beyond it only equal places match */
    ALLOCATES = 1,           /* in a set of callees */
};

/* A frame, with what tells it from the other calls in its function. */
struct call {
    const struct heap_frame *frame;
    uint32_t index;      /* of the frame */
    uint64_t key;        /* of its function */
    uint64_t callees;    /* a set of one bit for each, by its GUID */
    uint64_t block_size; /* the highest average among the contexts that allocate here */
};

/* The calls of one function in one file and module, in the order of the source. */
struct function {
    const struct call *calls;
    size_t count;
};

struct side {
    struct call *calls;
    VECTOR(struct function) functions;
};

static void side_destroy(struct side *side)
{
    free(side->calls);
    vector_destroy(&side->functions);
}

static uint64_t function_key(const struct heap_frame *frame)
{
    const char *home = frame->file;
    if (!home && !frame->function)
        home = frame->module;
    const uint64_t address = frame->function ? 0 : frame->address;
    return hash_pair(hash_pair(frame->guid, address * 2 + frame->is_inline),
                     hash_span(span_of(basename(home ?: ""))));
}

/* Within one profile, equal strings have equal pointers. */
static int compare_functions(const struct call *a, const struct call *b)
{
    int order = COMPARE(a->key, b->key);
    order = order ?: COMPARE((uintptr_t)a->frame->module, (uintptr_t)b->frame->module);
    return order ?: COMPARE((uintptr_t)a->frame->file, (uintptr_t)b->frame->file);
}

static int compare_places(const struct heap_frame *a, const struct heap_frame *b)
{
    return COMPARE(a->line_offset, b->line_offset) ?: COMPARE(a->column, b->column);
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *const a = left, *const b = right;
    const int order = compare_functions(a, b) ?: compare_places(a->frame, b->frame);
    return order ?: COMPARE(a->index, b->index);
}

static void describe_calls(const struct heap_profile *profile, struct call *calls)
{
    const struct heap_stacks *const stacks = &profile->stacks;
    for (uint32_t i = 0; i < stacks->frames.count; i++)
        calls[i] = (struct call){.frame = &stacks->frames.items[i],
                                 .index = i,
                                 .key = function_key(&stacks->frames.items[i])};
    vector_for_each(node, &stacks->nodes)
        if (node->caller != HEAP_EMPTY_STACK)
            calls[heap_stack_top_index(stacks, node->caller)].callees |=
                UINT64_C(2) << stacks->frames.items[node->frame].guid % 63;
    for (size_t i = 0; i < profile->contexts.count; i++) {
        struct call *const call =
            &calls[heap_stack_top_index(stacks, profile->contexts.items[i].stack)];
        const struct heap_block block = heap_block_of(profile, i);
        call->callees |= ALLOCATES;
        call->block_size = MAX(call->block_size, block.total_size / MAX(block.alloc_count, 1));
    }
}

static struct error *side_of(const struct heap_profile *profile, struct side *side)
{
    const size_t count = profile->stacks.frames.count;
    TRY_ALLOC(side->calls = calloc(count + 1, sizeof(struct call)));
    describe_calls(profile, side->calls);
    qsort(side->calls, count, sizeof(struct call), compare_calls);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && compare_functions(&side->calls[first], &side->calls[end]) == 0)
            end++;
        TRY_ALLOC(
            vector_push(&side->functions, (struct function){&side->calls[first], end - first}));
    }
    return NULL;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* Several programs can each have a main() in a main.c. */
static const struct function *find_function(const struct side *side, const struct map *by_key,
                                            const struct call *wanted)
{
    const struct function *best = NULL;
    unsigned best_score = 0;
    struct map_search search = map_search(by_key, wanted->key);
    for (size_t i; map_next(&search, &i);) {
        const struct heap_frame *const a = wanted->frame;
        const struct heap_frame *const b = side->functions.items[i].calls->frame;
        const unsigned score = 1 + 4U * is_same_text(a->module, b->module) +
                               2U * is_same_text(a->file, b->file) +
                               is_same_text(basename(a->module ?: ""), basename(b->module ?: ""));
        if (score > best_score) {
            best_score = score;
            best = &side->functions.items[i];
        }
    }
    return best;
}

static void pair_equal_places(struct function old, struct function new, uint32_t *frames)
{
    for (size_t i = 0, j = 0; i < old.count && j < new.count;) {
        const int order = compare_places(old.calls[i].frame, new.calls[j].frame);
        if (order == 0)
            frames[old.calls[i].index] = new.calls[j].index;
        if (order <= 0)
            i++;
        else
            j++;
    }
}

/* How well two calls match, or 0. Any two matches together outweigh the best single one. */
static uint32_t likeness(const struct call *a, const struct call *b)
{
    const uint64_t shared = a->callees & b->callees;
    const bool same_line = a->frame->line_offset == b->frame->line_offset;
    const bool same_column = a->frame->column == b->frame->column;
    const bool same_size = a->block_size && a->block_size == b->block_size;
    if (!shared)
        return same_line && same_column;
    if (shared == ALLOCATES && !same_line && !same_column && !same_size)
        return 0;
    return 8 + 4U * same_size + 2U * same_column + same_line;
}

/* The pairing that keeps the order of the calls and has the highest sum of likeness. */
static struct error *pair_in_order(struct function old, struct function new, uint32_t *frames)
{
    const size_t width = new.count + 1;
    AUTO_FREE uint32_t *best = calloc((old.count + 1) * width, sizeof(*best));
    TRY_ALLOC(best);
    for (size_t i = old.count; i--;) {
        for (size_t j = new.count; j--;) {
            uint32_t *const cell = &best[i * width + j];
            const uint32_t paired = cell[width + 1] + likeness(&old.calls[i], &new.calls[j]);
            *cell = MAX(paired, MAX(cell[1], cell[width]));
        }
    }
    for (size_t i = 0, j = 0; i < old.count && j < new.count;) {
        const uint32_t *const cell = &best[i * width + j];
        if (*cell == cell[1])
            j++;
        else if (*cell == cell[width])
            i++;
        else
            frames[old.calls[i++].index] = new.calls[j++].index;
    }
    return NULL;
}

/* Sets `frames[f]` for each frame f of the base that has a counterpart. */
static struct error *pair_frames(const struct heap_profile *profile,
                                 const struct heap_profile *base, uint32_t *frames)
{
    AUTO(side) old_side = {0};
    AUTO(side) new_side = {0};
    TRY(side_of(base, &old_side));
    TRY(side_of(profile, &new_side));
    AUTO(map) by_key = {0};
    for (size_t i = 0; i < new_side.functions.count; i++)
        TRY_ALLOC(map_add(&by_key, new_side.functions.items[i].calls->key, i));
    vector_for_each(old, &old_side.functions) {
        const struct function *const new = find_function(&new_side, &by_key, old->calls);
        if (!new)
            continue;
        /* A module is named by the file that it was read from, so one name means one build. */
        if (is_same_text(old->calls->frame->module, new->calls->frame->module) ||
            old->count * new->count > PAIRING_LIMIT)
            pair_equal_places(*old, *new, frames);
        else
            TRY(pair_in_order(*old, *new, frames));
    }
    return NULL;
}

struct error *heap_align(struct heap_profile *profile, const struct heap_profile *base,
                         uint32_t *numbers)
{
    const struct heap_stacks *const old = &base->stacks;
    AUTO_FREE uint32_t *frames = calloc(old->frames.count + 1, sizeof(uint32_t));
    TRY_ALLOC(frames);
    for (size_t i = 0; i < old->frames.count; i++)
        frames[i] = NO_FRAME;
    TRY(pair_frames(profile, base, frames));
    for (size_t i = 0; i < old->frames.count; i++)
        if (frames[i] == NO_FRAME)
            TRY(heap_frame_add(&profile->stacks, &old->frames.items[i], &frames[i]));
    numbers[HEAP_EMPTY_STACK] = HEAP_EMPTY_STACK;
    for (uint32_t stack = 1; stack <= old->nodes.count; stack++) {
        numbers[stack] = numbers[heap_stack_caller(old, stack)];
        TRY(heap_stack_push(&profile->stacks, &numbers[stack],
                            frames[heap_stack_top_index(old, stack)]));
    }
    return NULL;
}
