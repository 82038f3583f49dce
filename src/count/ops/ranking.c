#include "count/ops/ranking.h"

static int compare_weights(const void *left, const void *right)
{
    const struct weighed_function *const a = left, *const b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->function, b->function);
}

struct error *ranking_build(struct ranking *ranking, const struct profile *profile,
                            bool context_sensitive)
{
    TRY_ALLOC(vector_reserve(&ranking->functions, profile->functions.count));
    vector_for_each(function, &profile->functions) {
        if (function_is_context_sensitive(profile, function) != context_sensitive)
            continue;
        const uint64_t weight = function_is_pseudo(function) ? 0 : function_total(function);
        ranking->functions.items[ranking->functions.count++] =
            (struct weighed_function){function, weight};
        ranking->total += (double)weight;
    }
    vector_sort(&ranking->functions, compare_weights);
    return NULL;
}

void ranking_destroy(struct ranking *ranking)
{
    vector_destroy(&ranking->functions);
}
