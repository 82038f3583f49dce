#include "coverage/ops/layers.h"

#include "base/hash.h"

struct layer {
    uint64_t start, end;
    uint64_t body_start; /* see mapping_file_body() */
    const struct region *regions;
    size_t region_count;
    size_t first_count;
    bool is_placeholder;
};

struct layer_range {
    const struct layer *first;
    size_t count;
};

enum flattening flattening_of(const struct coverage *coverage)
{
    if (!coverage->rules.as_llvm)
        return FLATTEN_EXACTLY;
    const bool ors = coverage->is_single_byte && coverage->rules.release == COVERAGE_RELEASE_19;
    return ors ? FLATTEN_AS_LLVM_BYTES : FLATTEN_AS_LLVM;
}

struct error *layer_segments(const struct instantiation *function, uint32_t file_id,
                             enum flattening how, struct counted_region_vector *scratch,
                             struct segment_vector *segments)
{
    const struct mapping_file *const file = &function->mapping->files[file_id];
    TRY_ALLOC(vector_reserve(scratch, file->region_count));
    scratch->count = file->region_count;
    for (size_t i = 0; i < file->region_count; i++) {
        const struct region *const region = &function->mapping->regions[file->first_region + i];
        scratch->items[i] = (struct counted_region){
            region->extent, slot_count(function, region->slot), region->kind, 0, NULL};
    }
    return segments_from_regions(scratch, how, segments);
}

static bool have_one_shape(const struct layer *a, const struct layer *b)
{
    if (a->region_count != b->region_count)
        return false;
    for (size_t i = 0; a->regions != b->regions && i < a->region_count; i++)
        if (!extent_equal(a->regions[i].extent, b->regions[i].extent) ||
            a->regions[i].kind != b->regions[i].kind)
            return false;
    return true;
}

/* Layers of one shape are added up at once, so a macro's text is sorted once for all its uses. */
static struct layer *intern_layer(struct layer_stack *stack, struct layer layer)
{
    uint64_t shape = layer.start;
    for (size_t i = 0; i < layer.region_count; i++)
        shape = shape * 0x9e3779b97f4a7c15U + position_key(layer.regions[i].extent.end);
    struct map_search search = map_search(&stack->layers_by_shape, shape);
    for (size_t i; map_next(&search, &i);)
        if (have_one_shape(&stack->layers.items[i], &layer))
            return &stack->layers.items[i];
    layer.first_count = stack->counts.count;
    if (!vector_reserve(&stack->counts, layer.first_count + layer.region_count) ||
        !vector_push(&stack->layers, layer) ||
        !map_add(&stack->layers_by_shape, shape, stack->layers.count - 1))
        return NULL;
    memset(&stack->counts.items[layer.first_count], 0, layer.region_count * sizeof(uint64_t));
    stack->counts.count += layer.region_count;
    return &stack->layers.items[stack->layers.count - 1];
}

struct error *layer_stack_add(struct layer_stack *stack, const struct instantiation *function,
                              const struct covered_file *file)
{
    const struct mapping *const mapping = function->mapping;
    for (uint32_t id = 0; id < mapping->file_count; id++) {
        if (function->files[id] != file || !mapping->files[id].region_count)
            continue;
        const size_t count = mapping->files[id].region_count;
        const struct region *const regions = &mapping->regions[mapping->files[id].first_region];
        const size_t known = stack->layers.count;
        struct layer *const layer = intern_layer(
            stack, (struct layer){position_key(regions[0].extent.start), .regions = regions,
                                  .region_count = count, .is_placeholder = true});
        TRY_ALLOC(layer);
        if (stack->layers.count > known) {
            const struct extent body = mapping_file_body(mapping, id);
            layer->body_start = position_key(body.start);
            layer->end = position_key(body.end);
        }
        layer->is_placeholder &= mapping_is_placeholder(mapping);
        uint64_t *const sums = &stack->counts.items[layer->first_count];
        const enum flattening how = stack->layers.count > known ? FLATTEN_EXACTLY : stack->how;
        for (size_t i = 0; i < count; i++)
            sums[i] = flattened_sum(how, sums[i], slot_count(function, regions[i].slot));
    }
    return NULL;
}

/*
 * A function also has the skipped regions of the lambdas within it, where they would bring back its
 * own count. So those that start in one of the `later` layers are left out.
 */
static struct error *append_layer(const struct layer_stack *stack, const struct layer *layer,
                                  const struct segment_vector *sum, struct layer_range later,
                                  struct counted_region_vector *regions)
{
    TRY_ALLOC(vector_reserve(regions, regions->count + layer->region_count));
    const uint32_t number = (uint32_t)(layer - stack->layers.items);
    uint64_t lambdas_end = 0;
    for (size_t i = 0; i < layer->region_count; i++) {
        const struct region *const region = &layer->regions[i];
        const uint64_t start = position_key(region->extent.start);
        for (; later.count && later.first->start < start; later.first++, later.count--)
            if (!later.first->is_placeholder)
                lambdas_end = MAX(lambdas_end, later.first->end);
        if (region->kind != REGION_SKIPPED || start >= lambdas_end)
            regions->items[regions->count++] =
                (struct counted_region){region->extent, stack->counts.items[layer->first_count + i],
                                        region->kind, number, sum};
    }
    return NULL;
}

static struct error *sum_layers(struct layer_stack *stack, const struct layer *layers, size_t count,
                                struct arena *arena, struct segment_vector **result)
{
    AUTO_FREE struct segment_vector sum = {0}, addend = {0}, spare = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(append_layer(stack, &layers[i], NULL, (struct layer_range){0}, &stack->scratch));
        TRY(segments_from_regions(&stack->scratch, stack->how, &addend));
        TRY(segments_add(&sum, &addend, &spare));
        const struct segment_vector old = sum;
        sum = spare;
        spare = old;
    }
    TRY_ALLOC(*result = arena_copy(arena, &sum, sizeof(sum)));
    TRY_ALLOC((*result)->items = arena_copy(arena, sum.items, sum.count * sizeof(*sum.items)));
    return NULL;
}

/* Appends layers that start at one place, and of which any placeholders come last. */
static struct error *append_builds(struct layer_stack *stack, const struct layer *layers,
                                   size_t count, struct layer_range later, struct arena *arena)
{
    /* A placeholder would make code of the comments and blank lines that the others skip. */
    while (count > 1 && layers[count - 1].is_placeholder)
        count--;
    struct segment_vector *sum = NULL;
    if (count > 1)
        TRY(sum_layers(stack, layers, count, arena, &sum));
    for (size_t i = 0; i < count; i++)
        TRY(append_layer(stack, &layers[i], sum, later, &stack->regions));
    return NULL;
}

static int by_start(const void *left, const void *right)
{
    const struct layer *const a = left, *const b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return COMPARE(a->is_placeholder, b->is_placeholder);
}

/* Gives sorted layers that have one body the earliest of their starts, and sorts them again. */
static struct error *align_constructors(struct layer_stack *stack)
{
    AUTO(map) by_body = {0};
    bool has_moved = false;
    vector_for_each(layer, &stack->layers) {
        const uint64_t key = hash_pair(layer->body_start, layer->end);
        size_t first;
        if (map_find(&by_body, key, &first)) {
            has_moved |= layer->start != stack->layers.items[first].start;
            layer->start = stack->layers.items[first].start;
        } else if (layer->body_start != layer->start) {
            TRY_ALLOC(map_add(&by_body, key, (size_t)(layer - stack->layers.items)));
        }
    }
    if (has_moved)
        vector_sort(&stack->layers, by_start);
    return NULL;
}

struct error *layer_stack_flatten(struct layer_stack *stack, struct segment_vector *segments)
{
    AUTO(arena) sums = {0};
    vector_sort(&stack->layers, by_start);
    if (stack->how == FLATTEN_EXACTLY)
        TRY(align_constructors(stack));
    const struct layer *const layers = stack->layers.items;
    const size_t count = TAKE(stack->layers.count);
    stack->counts.count = stack->regions.count = stack->scratch.count = 0;
    map_destroy(&stack->layers_by_shape);
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        while (stack->how == FLATTEN_EXACTLY && end < count &&
               layers[end].start == layers[first].start)
            end++;
        const struct layer_range later = {&layers[end],
                                          stack->how == FLATTEN_EXACTLY ? count - end : 0};
        TRY(append_builds(stack, &layers[first], end - first, later, &sums));
    }
    return segments_from_regions(&stack->regions, stack->how, segments);
}

void layer_stack_destroy(struct layer_stack *stack)
{
    vector_destroy(&stack->layers);
    map_destroy(&stack->layers_by_shape);
    vector_destroy(&stack->counts);
    vector_destroy(&stack->regions);
    vector_destroy(&stack->scratch);
}
