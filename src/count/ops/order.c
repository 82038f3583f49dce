#include "count/ops/order.h"

#include "count/ops/partition.h"

struct numbered_function {
    const struct symbol *symbol; /* NULL if the profile has no name for it */
    uint32_t number;
    size_t last_trace; /* the latest trace that entered it, from 1 */
};

/* Gives the functions of the training traces the numbers from 0, in the order of appearance. */
struct numbering {
    struct symbols symbols;
    VECTOR(struct numbered_function) functions;
    struct map by_md5;
    VECTOR(struct span) names; /* by number */
    VECTOR(struct numbered_trace) traces;
    struct arena arena;
};

static void numbering_destroy(struct numbering *numbering)
{
    symbols_destroy(&numbering->symbols);
    vector_destroy(&numbering->functions);
    map_destroy(&numbering->by_md5);
    vector_destroy(&numbering->names);
    vector_destroy(&numbering->traces);
    arena_destroy(&numbering->arena);
}

static struct error *number_functions(struct numbering *numbering, const struct trace *trace)
{
    for (size_t i = 0, known; i < trace->length; i++) {
        if (map_find(&numbering->by_md5, trace->functions[i], &known))
            continue;
        const struct numbered_function function = {
            .symbol = symbols_find(&numbering->symbols, trace->functions[i]),
            .number = (uint32_t)numbering->names.count,
        };
        TRY_ALLOC(map_add(&numbering->by_md5, trace->functions[i], numbering->functions.count));
        TRY_ALLOC(vector_push(&numbering->functions, function));
        if (function.symbol)
            TRY_ALLOC(vector_push(&numbering->names, function.symbol->name));
    }
    return NULL;
}

/* Leaves out repeats, and functions without a number. */
static struct error *translate(struct numbering *numbering, const struct trace *trace)
{
    uint32_t *const numbers = arena_new(&numbering->arena, uint32_t, trace->length);
    TRY_ALLOC(numbers);
    const size_t this_trace = numbering->traces.count + 1;
    size_t length = 0;
    for (size_t i = 0, index; i < trace->length; i++) {
        if (!map_find(&numbering->by_md5, trace->functions[i], &index))
            continue;
        struct numbered_function *const function = &numbering->functions.items[index];
        if (function->symbol && function->last_trace != this_trace)
            numbers[length++] = function->number;
        function->last_trace = this_trace;
    }
    TRY_ALLOC(vector_push(&numbering->traces, (struct numbered_trace){numbers, length}));
    return NULL;
}

struct error *function_order_compute(struct function_order *order, const struct profile *profile,
                                     size_t test_count)
{
    AUTO(numbering) numbering = {0};
    const size_t training_count = profile->traces.kept.count - test_count;
    TRY(profile_names(profile, &numbering.symbols));
    for (size_t i = 0; i < training_count; i++)
        TRY(number_functions(&numbering, &profile->traces.kept.items[i]));
    vector_for_each(trace, &profile->traces.kept)
        TRY(translate(&numbering, trace));

    const uint32_t count = (uint32_t)numbering.names.count;
    order->nameless_count = numbering.functions.count - count;
    if (!count)
        return NULL;
    uint32_t *const numbers = arena_new(&numbering.arena, uint32_t, count);
    TRY_ALLOC(numbers);
    const struct numbered_trace *const traces = numbering.traces.items;
    TRY(partition_functions((struct numbered_traces){traces, training_count, count}, numbers));
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(vector_push(&order->names, numbering.names.items[numbers[i]]));
    return page_fault_area((struct numbered_traces){traces + training_count, test_count, count},
                           numbers, &order->test_area);
}

void function_order_destroy(struct function_order *order)
{
    vector_destroy(&order->names);
}
