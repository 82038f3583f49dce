#include "jobs/pgo/hints.h"

#include "base/hash.h"
#include "heap/model/hotness.h"
#include "heap/ops/labels.h"

#include <math.h>

#define COLD_FRAME "profmill_cold_new"

struct cold_thresholds cold_thresholds_for(uint64_t duration_ms)
{
    /* Clang takes whole seconds, and with 0 even a temporary block could be cold. */
    const uint64_t lifetime = MIN(MAX(duration_ms / 2000, 1), HEAP_COLD_LIFETIME_SECONDS);
    /* Half an access to each byte in the whole run: four to each word, rounded for the flag. */
    const float density = roundf(50000.0F / (float)MAX(duration_ms, 1000)) / 100;
    return (struct cold_thresholds){(unsigned)lifetime, fmaxf(density, HEAP_COLD_ACCESS_DENSITY)};
}

/* The calls of a stack that lie in the project's source, innermost first. Builds agree on those. */
struct calls {
    const uint64_t *keys;
    size_t count;
    uint64_t mask; /* a bit for each key, to rule most comparisons out */
};

struct cold_context {
    uint32_t index;
    struct calls calls;
    bool is_hinted;
};

struct analysis {
    const struct hint_evidence *evidence;
    VECTOR(struct cold_context) cold;
    struct map warm_allocations; /* a set of allocation_key()s */
    struct arena memory;
};

static void analysis_destroy(struct analysis *analysis)
{
    vector_destroy(&analysis->cold);
    map_destroy(&analysis->warm_allocations);
    arena_destroy(&analysis->memory);
}

static bool is_in_project(const struct hint_evidence *evidence, const struct heap_frame *frame)
{
    return frame->module && path_list_has(evidence->binaries, frame->module);
}

static uint64_t frame_key(const struct heap_frame *frame)
{
    const uint64_t place[] = {hash_span(span_of(frame->file ?: "")), frame->line, frame->column};
    return hash_span((struct span){(const char *)place, sizeof(place)});
}

/* Stands for the machine instruction that allocates: the frames up to one that is not inlined. */
static uint64_t allocation_key(const struct heap_stacks *stacks, uint32_t stack)
{
    uint64_t key = 0;
    for (bool more = true; more && stack != HEAP_EMPTY_STACK;
         stack = heap_stack_caller(stacks, stack)) {
        key = key * 31 + frame_key(heap_stack_top(stacks, stack));
        more = heap_stack_top(stacks, stack)->is_inline;
    }
    return key;
}

static struct error *list_calls(struct analysis *analysis, const struct heap_stacks *stacks,
                                uint32_t stack, struct calls *calls)
{
    uint64_t *const keys = arena_new(&analysis->memory, uint64_t, heap_stack_depth(stacks, stack));
    TRY_ALLOC(keys);
    *calls = (struct calls){.keys = keys};
    for (; stack != HEAP_EMPTY_STACK; stack = heap_stack_caller(stacks, stack)) {
        const struct heap_frame *const frame = heap_stack_top(stacks, stack);
        if (frame->line == 0 || !is_in_project(analysis->evidence, frame))
            continue;
        keys[calls->count] = frame_key(frame);
        calls->mask |= 1ULL << keys[calls->count++] % 64;
    }
    return NULL;
}

static struct error *find_cold_contexts(struct analysis *analysis)
{
    const struct heap_profile *const profile = analysis->evidence->profiled;
    const struct cold_thresholds limits = analysis->evidence->thresholds;
    for (uint32_t i = 0; i < profile->contexts.count; i++) {
        const uint32_t stack = profile->contexts.items[i].stack;
        const struct heap_block block = heap_block_of(profile, i);
        if (stack == HEAP_EMPTY_STACK || block.alloc_count == 0)
            continue;
        if (!heap_usage_of(profile, i).accesses_unknown &&
            heap_average_access_density(&block) < limits.density &&
            heap_average_lifetime(&block) >= (float)limits.lifetime * 1000) {
            struct cold_context cold = {.index = i};
            TRY(list_calls(analysis, &profile->stacks, stack, &cold.calls));
            TRY_ALLOC(vector_push(&analysis->cold, cold));
            continue;
        }
        const uint64_t key = allocation_key(&profile->stacks, stack);
        if (!map_find(&analysis->warm_allocations, key, &(size_t){0}))
            TRY_ALLOC(map_add(&analysis->warm_allocations, key, 0));
    }
    return NULL;
}

/* Tail calls take frames out of the finished program's stacks, but keep the order of the rest. */
static bool is_part_of(const struct calls *part, const struct calls *whole)
{
    if (part->mask & ~whole->mask)
        return false;
    size_t found = 0;
    for (size_t i = 0; i < whole->count && found < part->count; i++)
        found += whole->keys[i] == part->keys[found];
    return found == part->count;
}

static void mark_hinted(struct analysis *analysis, const struct calls *hinted)
{
    bool has_equal = false;
    vector_for_each(cold, &analysis->cold)
        has_equal |= cold->calls.count == hinted->count && is_part_of(hinted, &cold->calls);
    vector_for_each(cold, &analysis->cold)
        if (!has_equal || cold->calls.count == hinted->count)
            cold->is_hinted |= is_part_of(hinted, &cold->calls);
}

/* The stack of whatever called the hints library for a cold block, or else the empty one. */
static uint32_t caller_of_cold_new(const struct heap_stacks *stacks, uint32_t stack)
{
    uint32_t caller = HEAP_EMPTY_STACK;
    for (; stack != HEAP_EMPTY_STACK; stack = heap_stack_caller(stacks, stack)) {
        const char *const function = heap_stack_top(stacks, stack)->function ?: "";
        if (strstr(function, COLD_FRAME) || (caller && strstr(function, "__hot_cold_t")))
            caller = heap_stack_caller(stacks, stack);
    }
    return caller;
}

static struct error *find_hinted_contexts(struct analysis *analysis)
{
    const struct heap_profile *const profile = analysis->evidence->finished;
    vector_for_each(context, &profile->contexts) {
        struct calls calls;
        TRY(list_calls(analysis, &profile->stacks,
                       caller_of_cold_new(&profile->stacks, context->stack), &calls));
        if (calls.count)
            mark_hinted(analysis, &calls);
    }
    return NULL;
}

static enum hint_fate fate_of(const struct analysis *analysis, const struct cold_context *cold)
{
    const struct heap_profile *const profile = analysis->evidence->profiled;
    const uint32_t stack = profile->contexts.items[cold->index].stack;
    if (!is_in_project(analysis->evidence, heap_stack_top(&profile->stacks, stack)))
        return HINT_LIBRARY;
    if (!heap_usage_of(profile, cold->index).by_new)
        return HINT_MALLOC;
    if (cold->is_hinted)
        return HINT_GIVEN;
    const uint64_t key = allocation_key(&profile->stacks, stack);
    if (!map_find(&analysis->warm_allocations, key, &(size_t){0}))
        return HINT_OTHER;
    return analysis->evidence->has_thin_lto ? HINT_UNCLONED : HINT_SHARED;
}

static const char *describe_place(struct arena *memory, const struct hint_evidence *evidence,
                                  const struct heap_labels *labels, uint32_t innermost)
{
    const struct heap_stacks *const stacks = &evidence->profiled->stacks;
    uint32_t stack = innermost;
    while (stack != HEAP_EMPTY_STACK &&
           (labels->items[heap_stack_top_index(stacks, stack)].is_library ||
            !is_in_project(evidence, heap_stack_top(stacks, stack))))
        stack = heap_stack_caller(stacks, stack);
    if (stack == HEAP_EMPTY_STACK)
        stack = innermost;
    const struct heap_frame *const frame = heap_stack_top(stacks, stack);
    const struct span name = labels->items[heap_stack_top_index(stacks, stack)].name;
    if (!frame->file)
        return arena_printf(memory, "%.*s", SPAN_ARGS(name));
    return arena_printf(memory, "%s:%u  %.*s", basename(frame->file), frame->line, SPAN_ARGS(name));
}

static int compare_places(const void *left, const void *right)
{
    const struct hint_site *const a = left, *const b = right;
    return COMPARE(a->fate, b->fate) ?: strcmp(a->place, b->place);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct hint_site *const a = left, *const b = right;
    return COMPARE(a->fate, b->fate) ?: COMPARE(b->bytes, a->bytes) ?: strcmp(a->place, b->place);
}

static void combine_sites(struct hint_sites *sites)
{
    vector_sort(&sites->sites, compare_places);
    size_t kept = 0;
    vector_for_each(site, &sites->sites) {
        if (kept && compare_places(site, &sites->sites.items[kept - 1]) == 0)
            sites->sites.items[kept - 1].bytes += site->bytes;
        else
            sites->sites.items[kept++] = *site;
    }
    sites->sites.count = kept;
    vector_sort(&sites->sites, compare_sizes);
}

struct error *hint_sites_find(struct hint_sites *sites, const struct hint_evidence *evidence)
{
    const struct heap_profile *const profile = evidence->profiled;
    AUTO(analysis) analysis = {.evidence = evidence};
    AUTO(heap_labels) labels = {0};
    TRY(find_cold_contexts(&analysis));
    TRY(find_hinted_contexts(&analysis));
    TRY(heap_labels_make(&labels, &profile->stacks));
    vector_for_each(cold, &analysis.cold) {
        const struct hint_site site = {fate_of(&analysis, cold),
                                       heap_block_of(profile, cold->index).total_size,
                                       describe_place(&sites->memory, evidence, &labels,
                                                      profile->contexts.items[cold->index].stack)};
        TRY_ALLOC(site.place && vector_push(&sites->sites, site));
    }
    combine_sites(sites);
    return NULL;
}

void hint_sites_destroy(struct hint_sites *sites)
{
    vector_destroy(&sites->sites);
    arena_destroy(&sites->memory);
}
