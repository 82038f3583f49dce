#include "heap/ops/wrapper.h"

enum {
    LEAST_CALLERS = 4,
    SHARE_DIVISOR = 4, /* xmalloc(), xcalloc() and xrealloc() may divide most of the bytes */
    LAYER_LIMIT = 6,   /* of wrappers around wrappers */
};

/* The stack `frames` frames and then `calls` calls further out. Inlined frames are no calls. */
static uint32_t go_up(const struct heap_stacks *stacks, uint32_t stack, uint32_t frames,
                      uint64_t calls)
{
    for (; stack != HEAP_EMPTY_STACK && frames; frames--)
        stack = heap_stack_caller(stacks, stack);
    for (; stack != HEAP_EMPTY_STACK && calls; stack = heap_stack_caller(stacks, stack))
        calls -= !heap_stack_top(stacks, stack)->is_inline;
    return stack;
}

static int compare_callers(const void *left, const void *right, void *stacks)
{
    const struct heap_wrapper_caller *const a = left, *const b = right;
    return COMPARE(b->amount, a->amount) ?: heap_stack_compare(stacks, a->stack, b->stack);
}

/* Sums the site's contexts by the frame that is `layer->calls` calls above it. */
static struct error *list_callers(const struct heap_ranking *ranking, const struct heap_site *site,
                                  struct heap_wrapper *layer)
{
    const struct heap_stacks *const stacks = &ranking->profile.stacks;
    AUTO(map) by_frame = {0};
    for (uint32_t i = site->first_entry; i != HEAP_NO_ENTRY; i = ranking->entries.items[i].next) {
        const struct heap_entry *const entry = &ranking->entries.items[i];
        const uint64_t amount = entry->now.of[ranking->options.metric];
        const uint32_t stack =
            go_up(stacks, heap_leave_library(ranking, entry->stack), site->depth, layer->calls - 1);
        if (!amount || stack == HEAP_EMPTY_STACK)
            continue;
        size_t index;
        if (!map_find(&by_frame, heap_stack_top_index(stacks, stack), &index)) {
            index = layer->callers.count;
            TRY_ALLOC(map_add(&by_frame, heap_stack_top_index(stacks, stack), index));
            TRY_ALLOC(vector_push(&layer->callers, (struct heap_wrapper_caller){stack, 0}));
        }
        struct heap_wrapper_caller *const caller = &layer->callers.items[index];
        caller->amount = saturating_add(caller->amount, amount);
    }
    if (layer->callers.count)
        qsort_r(layer->callers.items, layer->callers.count, sizeof(*layer->callers.items),
                compare_callers, (void *)stacks);
    return NULL;
}

/* SQLite and CPython wrap their wrappers, so most of the amount may go to one more of them. */
static bool leads_to_another_wrapper(const struct heap_ranking *ranking,
                                     const struct heap_wrapper *layer, uint64_t total)
{
    if (!layer->callers.count || layer->callers.items[0].amount < total - total / 4)
        return false;
    return strcasestr(heap_label_of(ranking, layer->callers.items[0].stack)->name.data, "alloc");
}

struct error *heap_wrapper_find(const struct heap_ranking *ranking, const struct heap_site *site,
                                struct heap_wrapper *wrapper)
{
    const enum heap_metric metric = ranking->options.metric;
    const uint64_t total = site->now.of[metric];
    if (ranking->options.callers || heap_ranking_compares(ranking) ||
        total < ranking->total.now.of[metric] / SHARE_DIVISOR)
        return NULL;
    bool goes_on = true;
    for (uint64_t calls = 1; goes_on && calls <= LAYER_LIMIT; calls++) {
        AUTO(heap_wrapper) layer = {.calls = calls};
        TRY(list_callers(ranking, site, &layer));
        goes_on = leads_to_another_wrapper(ranking, &layer, total);
        if (layer.callers.count >= LEAST_CALLERS) {
            heap_wrapper_destroy(wrapper);
            *wrapper = TAKE(layer);
        }
    }
    return NULL;
}

void heap_wrapper_destroy(struct heap_wrapper *wrapper)
{
    vector_destroy(&wrapper->callers);
}
