#include "heap/model/stacks.h"

#include "base/hash.h"

/* Indexed profiles spell stacks and frames in 31 bits. */
static const size_t count_limit = INT32_MAX;

static struct error *intern(struct heap_stacks *stacks, const char **text)
{
    if (!*text)
        return NULL;
    const struct span wanted = span_of(*text);
    const uint64_t key = hash_span(wanted);
    struct map_search search = map_search(&stacks->string_map, key);
    for (size_t i; map_next(&search, &i);) {
        if (strcmp(stacks->strings.items[i], *text) == 0) {
            *text = stacks->strings.items[i];
            return NULL;
        }
    }
    TRY_ALLOC(*text = arena_copy_span(&stacks->arena, wanted).data);
    TRY_ALLOC(vector_push(&stacks->strings, *text));
    TRY_ALLOC(map_add(&stacks->string_map, key, stacks->strings.count - 1));
    return NULL;
}

static int compare_text(const char *a, const char *b)
{
    if (a == b)
        return 0;
    return a && b ? strcmp(a, b) : COMPARE(!b, !a);
}

/* The GUID stands for the name, which only some inputs have. */
static int compare_frames(const struct heap_frame *a, const struct heap_frame *b)
{
    int order = COMPARE(a->guid, b->guid);
    order = order ? order : COMPARE(a->line_offset, b->line_offset);
    order = order ? order : COMPARE(a->column, b->column);
    order = order ? order : COMPARE(a->is_inline, b->is_inline);
    order = order ? order : COMPARE(a->line, b->line);
    order = order ? order : COMPARE(a->address, b->address);
    order = order ? order : compare_text(a->file, b->file);
    return order ? order : compare_text(a->module, b->module);
}

static struct error *adopt_name(struct heap_stacks *stacks, struct heap_frame *frame,
                                const char *name)
{
    if (frame->function)
        return NULL;
    TRY(intern(stacks, &name));
    frame->function = name;
    return NULL;
}

struct error *heap_frame_add(struct heap_stacks *stacks, const struct heap_frame *frame,
                             uint32_t *index)
{
    const uint64_t place = (uint64_t)frame->line_offset << 32 | frame->column;
    const uint64_t key = hash_pair(hash_pair(frame->guid, place), frame->address);
    struct map_search search = map_search(&stacks->frame_map, key);
    for (size_t i; map_next(&search, &i);) {
        if (compare_frames(&stacks->frames.items[i], frame) == 0) {
            *index = (uint32_t)i;
            return adopt_name(stacks, &stacks->frames.items[i], frame->function);
        }
    }
    if (stacks->frames.count == count_limit)
        return error_new(ERROR_UNSUPPORTED, "more than %zu distinct frames", count_limit);
    struct heap_frame copy = *frame;
    TRY(intern(stacks, &copy.function));
    TRY(intern(stacks, &copy.file));
    TRY(intern(stacks, &copy.module));
    *index = (uint32_t)stacks->frames.count;
    TRY_ALLOC(vector_push(&stacks->frames, copy));
    TRY_ALLOC(map_add(&stacks->frame_map, key, *index));
    return NULL;
}

static struct error *append_node(struct heap_stacks *stacks, uint32_t *stack, uint32_t frame)
{
    const uint32_t depth = heap_stack_depth(stacks, *stack) + 1;
    if (depth > HEAP_DEPTH_LIMIT)
        return error_new(ERROR_UNSUPPORTED, "a stack has more than %d frames", HEAP_DEPTH_LIMIT);
    if (stacks->nodes.count == count_limit)
        return error_new(ERROR_UNSUPPORTED, "more than %zu distinct stacks", count_limit);
    TRY_ALLOC(vector_push(&stacks->nodes, (struct heap_stack_node){*stack, frame, depth}));
    *stack = (uint32_t)stacks->nodes.count;
    return NULL;
}

static uint64_t branch_key(uint32_t stack, uint32_t frame)
{
    return (uint64_t)stack << 32 | frame;
}

/*
 * Once a new stack has left the known ones, all its further nodes are new and lie side by side.
 * Those need no table to be found again, so the map has at most one entry for each whole stack.
 */
static inline struct error *push(struct heap_stacks *stacks, uint32_t *stack, uint32_t frame)
{
    if (*stack == stacks->nodes.count)
        return append_node(stacks, stack, frame);
    const struct heap_stack_node *const next = &stacks->nodes.items[*stack];
    if (next->caller == *stack && next->frame == frame) {
        ++*stack;
        return NULL;
    }
    const uint64_t key = branch_key(*stack, frame);
    size_t known;
    if (map_find(&stacks->branch_map, key, &known)) {
        *stack = (uint32_t)known;
        return NULL;
    }
    TRY(append_node(stacks, stack, frame));
    TRY_ALLOC(map_add(&stacks->branch_map, key, *stack));
    return NULL;
}

struct error *heap_stack_push(struct heap_stacks *stacks, uint32_t *stack, uint32_t frame)
{
    return push(stacks, stack, frame);
}

struct error *heap_stack_push_all(struct heap_stacks *stacks, uint32_t *stack,
                                  const uint32_t *frames, size_t count)
{
    while (count--)
        TRY(push(stacks, stack, frames[count]));
    return NULL;
}

/* Pushes frames up to the next jump in the tree, and starts to fetch where it lands. */
static struct error *advance(struct heap_stacks *stacks, struct heap_push *each)
{
    for (bool is_near = true; each->count && is_near;) {
        const uint32_t caller = each->stack;
        TRY(push(stacks, &each->stack, each->frames[--each->count]));
        is_near = each->stack == caller + 1 || each->stack == stacks->nodes.count;
    }
    if (each->count) {
        __builtin_prefetch(&stacks->nodes.items[each->stack]);
        map_prefetch(&stacks->branch_map, branch_key(each->stack, each->frames[each->count - 1]));
    }
    return NULL;
}

struct error *heap_stack_push_batch(struct heap_stacks *stacks, struct heap_push *pushes,
                                    size_t count)
{
    for (bool is_done = false; !is_done;) {
        is_done = true;
        for (size_t i = 0; i < count; i++) {
            TRY(advance(stacks, &pushes[i]));
            is_done &= pushes[i].count == 0;
        }
    }
    return NULL;
}

int heap_stack_compare(const struct heap_stacks *stacks, uint32_t a, uint32_t b)
{
    while (a != b && a != HEAP_EMPTY_STACK && b != HEAP_EMPTY_STACK) {
        if (heap_stack_top_index(stacks, a) != heap_stack_top_index(stacks, b))
            return compare_frames(heap_stack_top(stacks, a), heap_stack_top(stacks, b));
        a = heap_stack_caller(stacks, a);
        b = heap_stack_caller(stacks, b);
    }
    return COMPARE(a, b);
}

void heap_stacks_destroy(struct heap_stacks *stacks)
{
    vector_destroy(&stacks->frames);
    vector_destroy(&stacks->nodes);
    vector_destroy(&stacks->strings);
    map_destroy(&stacks->frame_map);
    map_destroy(&stacks->branch_map);
    map_destroy(&stacks->string_map);
    arena_destroy(&stacks->arena);
}

/* Cuts `name` before `marker`, if the marker's closing dot is the last dot in the name. */
static struct span without_suffix(struct span name, struct span marker)
{
    const char *const dot = memrchr(name.data, '.', name.size);
    const size_t end = dot ? (size_t)(dot + 1 - name.data) : 0;
    if (end >= marker.size && span_starts_with(span_from(name, end - marker.size), marker))
        name.size = end - marker.size;
    return name;
}

struct span heap_canonical_name(struct span function)
{
    return without_suffix(without_suffix(function, SPAN(".llvm.")), SPAN(".part."));
}

uint64_t heap_guid(struct span function)
{
    return name_md5(heap_canonical_name(function));
}
