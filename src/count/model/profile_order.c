#include "count/model/profile_order.h"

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

static struct error *permute(struct profile *profile, const struct sort_item *order)
{
    const size_t count = profile->functions.count;
    AUTO_FREE struct function *unsorted = TAKE(profile->functions.items);
    vector_destroy(&profile->functions);
    TRY_ALLOC(vector_reserve(&profile->functions, count));
    _Static_assert(offsetof(struct function, name) == 0, "a name leads to its function");
    for (size_t i = 0; i < count; i++)
        profile->functions.items[i] = *(const struct function *)order[i].name;
    profile->functions.count = count;
    return NULL;
}

struct error *profile_sort_functions(struct profile *profile, unsigned threads)
{
    const size_t count = profile->functions.count;
    AUTO_FREE struct sort_item *order = reallocarray(NULL, count + 1, sizeof(*order));
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sort_item){.name = &profile->functions.items[i].name};
    TRY(name_sort(order, count, threads));
    TRY(permute(profile, order));
    for (size_t first = 0, run; first < count; first += run) {
        run = profile_name_run(profile, first);
        if (run > 1)
            qsort(profile->functions.items + first, run, sizeof(struct function), compare_hashes);
    }
    return NULL;
}

struct error *profile_sort_parts(struct profile *profile)
{
    vector_for_each(function, &profile->functions)
        for (size_t i = 0; i < function_site_count(function); i++)
            value_site_sort_by_count(&function->sites[i]);
    vector_sort(&profile->binary_ids, compare_spans);
    AUTO(symbols) vtables = TAKE(profile->vtables);
    vector_sort(&vtables.list, compare_symbols);
    return symbols_add_list(&profile->vtables, &vtables.list);
}
