#include "model/profile_order.h"

#include "base/name_sort.h"

static int compare_hashes(const void *left, const void *right)
{
    const struct function *const a = left, *const b = right;
    return COMPARE(a->hash, b->hash);
}

static int compare_spans(const void *left, const void *right)
{
    return span_compare(*(const struct span *)left, *(const struct span *)right);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *const a = left, *const b = right;
    return span_compare(a->name, b->name);
}

/* Follows each cycle of the permutation, which needs no second array of functions. */
static void permute(struct function *functions, struct named_index *order, size_t count)
{
    for (size_t start = 0; start < count; start++) {
        const struct function first = functions[start];
        size_t hole = start;
        for (size_t from; (from = order[hole].index) != start; hole = from) {
            functions[hole] = functions[from];
            order[hole].index = hole;
        }
        functions[hole] = first;
        order[hole].index = hole;
    }
}

static struct error *sort_functions(struct profile *profile)
{
    struct function *const functions = profile->functions.items;
    const size_t count = profile->functions.count;
    AUTO_FREE struct named_index *order = reallocarray(NULL, count + 1, sizeof(*order));
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct named_index){.name = functions[i].name, .index = i};
    name_sort(order, count);
    permute(functions, order, count);
    for (size_t first = 0, run; first < count; first += run) {
        run = profile_name_run(profile, first);
        if (run > 1)
            qsort(functions + first, run, sizeof(*functions), compare_hashes);
    }
    return NULL;
}

struct error *profile_sort(struct profile *profile)
{
    vector_for_each(function, &profile->functions)
        for (size_t i = 0; i < function_site_count(function); i++)
            value_site_sort_by_count(&function->sites[i]);
    TRY(sort_functions(profile));
    vector_sort(&profile->binary_ids, compare_spans);
    AUTO(symbols) vtables = TAKE(profile->vtables);
    vector_sort(&vtables.list, compare_symbols);
    return symbols_add_list(&profile->vtables, &vtables.list);
}
