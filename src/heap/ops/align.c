#include "heap/ops/align.h"

#include "base/hash.h"

static uint64_t frame_key(const struct heap_frame *frame)
{
    const uint64_t place = (uint64_t)frame->line_offset << 32 | frame->column;
    const char *const home = frame->file ?: frame->module && !frame->function ? frame->module : "";
    return hash_pair(
        hash_pair(hash_pair(frame->guid, place), frame->address * 2 + frame->is_inline),
        hash_span(span_of(basename(home))));
}

static unsigned is_same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* Several programs can each have a main() in a main.c. */
static unsigned likeness(const struct heap_frame *a, const struct heap_frame *b)
{
    return 1 + 4 * is_same_text(a->module, b->module) + 2 * is_same_text(a->file, b->file) +
           (a->line == b->line);
}

static struct error *find_frame(struct heap_stacks *stacks, const struct map *known,
                                const struct heap_frame *frame, uint32_t *index)
{
    unsigned best = 0;
    struct map_search search = map_search(known, frame_key(frame));
    for (size_t i; map_next(&search, &i);) {
        const unsigned score = likeness(frame, &stacks->frames.items[i]);
        if (score > best) {
            best = score;
            *index = (uint32_t)i;
        }
    }
    return best ? NULL : heap_frame_add(stacks, frame, index);
}

struct error *heap_align(struct heap_stacks *stacks, const struct heap_stacks *base,
                         uint32_t *numbers)
{
    AUTO(map) known = {0};
    for (size_t i = 0; i < stacks->frames.count; i++)
        TRY_ALLOC(map_add(&known, frame_key(&stacks->frames.items[i]), i));
    AUTO_FREE uint32_t *frames = calloc(base->frames.count + 1, sizeof(uint32_t));
    TRY_ALLOC(frames);
    for (size_t i = 0; i < base->frames.count; i++)
        TRY(find_frame(stacks, &known, &base->frames.items[i], &frames[i]));
    numbers[HEAP_EMPTY_STACK] = HEAP_EMPTY_STACK;
    for (uint32_t stack = 1; stack <= base->nodes.count; stack++) {
        numbers[stack] = numbers[heap_stack_caller(base, stack)];
        TRY(heap_stack_push(stacks, &numbers[stack], frames[heap_stack_top_index(base, stack)]));
    }
    return NULL;
}
