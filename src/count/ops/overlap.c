#include "count/ops/overlap.h"

#include "base/parallel.h"
#include "common/file_kind.h"
#include "count/codec/profile_read.h"
#include "count/model/function_sum.h"

enum {
    LOOKAHEAD = 8
};

struct side {
    const char *path;
    struct profile *profile;
    struct overlap_sums *totals;
    struct map by_identity; /* by name and hash */
    struct map by_name;     /* of the base alone, and only once a function was not found */
};

struct comparison {
    struct overlap *overlap;
    const struct overlap_options *options;
    struct side base, test;
};

static void comparison_destroy(struct comparison *comparison)
{
    map_destroy(&comparison->base.by_name);
    map_destroy(&comparison->base.by_identity);
    map_destroy(&comparison->test.by_identity);
}

static uint64_t identity_of(const struct function *function)
{
    return function->name_md5 + function->hash * 0x9e3779b97f4a7c15U;
}

static struct function *find_function(const struct side *side, const struct function *wanted)
{
    struct map_search search = map_search(&side->by_identity, identity_of(wanted));
    for (size_t i; map_next(&search, &i);) {
        struct function *const found = &side->profile->functions.items[i];
        if (found->name_md5 == wanted->name_md5 && found->hash == wanted->hash)
            return found;
    }
    return NULL;
}

static struct error *find_name(struct side *side, uint64_t name_md5, bool *is_known)
{
    size_t unused;
    if (!side->by_name.count)
        vector_for_each(function, &side->profile->functions)
            if (!map_find(&side->by_name, function->name_md5, &unused))
                TRY_ALLOC(map_add(&side->by_name, function->name_md5, 0));
    *is_known = map_find(&side->by_name, name_md5, &unused);
    return NULL;
}

/* Into new memory, as the records of a raw file may share their counters. */
static struct error *add_repeat(struct function *first, const struct function *repeat,
                                struct arena *arena)
{
    struct function sum = {.name = first->name, .name_md5 = first->name_md5, .hash = first->hash};
    struct addition addition = {.weight = 1, .arena = arena};
    TRY(function_add(&sum, first, &addition));
    TRY(function_add(&sum, repeat, &addition));
    *first = sum;
    return NULL;
}

static uint64_t key_ahead(const struct profile *profile, size_t index)
{
    return identity_of(
        &profile->functions.items[MIN(index + LOOKAHEAD, profile->functions.count - 1)]);
}

static void keep_chosen_records(struct profile *profile, bool context_sensitive)
{
    if (!(profile->variant & VARIANT_IR))
        return;
    size_t kept = 0;
    vector_for_each(function, &profile->functions)
        if (function_is_context_sensitive(profile, function) == context_sensitive)
            profile->functions.items[kept++] = *function;
    profile->functions.count = kept;
}

/* Leaves each function once, still in the order of the file. */
static struct error *index_functions(struct side *side)
{
    struct profile *const profile = side->profile;
    TRY_ALLOC(map_reserve(&side->by_identity, profile->functions.count));
    size_t kept = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        map_prefetch(&side->by_identity, key_ahead(profile, i));
        const struct function *const function = &profile->functions.items[i];
        struct function *const first = find_function(side, function);
        if (first) {
            TRY(add_repeat(first, function, &profile->arena));
            continue;
        }
        TRY_ALLOC(map_add(&side->by_identity, identity_of(function), kept));
        profile->functions.items[kept++] = *function;
    }
    profile->functions.count = kept;
    return NULL;
}

static struct error *read_side(struct side *side, bool *may_repeat)
{
    AUTO(file) file = {0};
    TRY(profile_load(&file, side->path, (struct raw_reading){.zeroes_repeats = true},
                     side->profile));
    *may_repeat = file_kind_of(file.contents) != FILE_INDEXED;
    return NULL;
}

/* A pseudo count is a mark, and would drown every real one. */
static struct overlap_sums sums_of(const struct function *function)
{
    struct overlap_sums sums = {0};
    for (size_t i = 0; i < function->counter_count && !function_is_pseudo(function); i++)
        sums.edges += (double)function->counters[i];
    const struct value_site *site = function->sites;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < function->site_counts[kind]; i++)
            sums.values[kind] += (double)value_site_total(site++);
    return sums;
}

static struct error *load_side(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct comparison *const comparison = context;
    struct side *const side = index ? &comparison->test : &comparison->base;
    bool may_repeat;
    TRY(read_side(side, &may_repeat));
    keep_chosen_records(side->profile, comparison->options->context_sensitive);
    if (may_repeat || side == &comparison->base)
        TRY(index_functions(side));
    struct overlap_sums totals = {0};
    vector_for_each(function, &side->profile->functions) {
        const struct overlap_sums sums = sums_of(function);
        totals.edges += sums.edges;
        for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
            totals.values[kind] += sums.values[kind];
    }
    *side->totals = totals;
    return NULL;
}

static double share(double count, double total)
{
    return total > 0 ? count / total : 0;
}

static double smaller_share(uint64_t base, double base_total, uint64_t test, double test_total)
{
    if (!base || !test)
        return 0;
    const double in_base = share((double)base, base_total),
                 in_test = share((double)test, test_total);
    return MIN(in_base, in_test);
}

static double score_site(const struct value_site *base, double base_total,
                         const struct value_site *test, double test_total)
{
    value_site_sort_by_value(base);
    value_site_sort_by_value(test);
    double score = 0;
    for (size_t b = 0, t = 0; b < base->count && t < test->count;) {
        const struct value_count in_base = base->items[b], in_test = test->items[t];
        if (in_base.value == in_test.value)
            score += smaller_share(in_base.count, base_total, in_test.count, test_total);
        b += in_base.value <= in_test.value;
        t += in_test.value <= in_base.value;
    }
    return score;
}

/* Adds to `score->shared`, for two functions of one structure. */
static void score_pair(struct overlap_score *score, const struct function *base,
                       const struct function *test)
{
    double edges = 0;
    for (size_t i = 0; i < test->counter_count && !function_is_pseudo(base); i++)
        edges += smaller_share(base->counters[i], score->base.edges, test->counters[i],
                               score->test.edges);
    score->shared.edges += edges;
    size_t site = 0;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < test->site_counts[kind]; i++, site++)
            score->shared.values[kind] += score_site(&base->sites[site], score->base.values[kind],
                                                     &test->sites[site], score->test.values[kind]);
}

static void add_remainder(struct overlap_remainder *remainder, const struct overlap_sums *sums,
                          const struct overlap_sums *totals)
{
    remainder->function_count++;
    remainder->share.edges += share(sums->edges, totals->edges);
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        remainder->share.values[kind] += share(sums->values[kind], totals->values[kind]);
}

static bool have_one_shape(const struct function *a, const struct function *b)
{
    return a->counter_count == b->counter_count &&
           memcmp(a->site_counts, b->site_counts, sizeof(a->site_counts)) == 0;
}

static bool is_scored_alone(const struct function *test, const struct overlap_options *options)
{
    return function_max_count(test) >= options->value_cutoff ||
           (options->name_part.size && span_contains(test->name, options->name_part));
}

static struct error *compare(struct comparison *comparison, const struct function *test)
{
    struct overlap *const overlap = comparison->overlap;
    const struct overlap_sums sums = sums_of(test);
    const struct function *const base = find_function(&comparison->base, test);
    bool name_is_known = true;
    if (!base)
        TRY(find_name(&comparison->base, test->name_md5, &name_is_known));
    const bool matches = base && have_one_shape(base, test);
    /* A function that never ran has nothing to disagree about, whatever its structure. */
    if (!name_is_known || (!matches && sums.edges > 0)) {
        add_remainder(name_is_known ? &overlap->mismatched : &overlap->test_only, &sums,
                      &overlap->score.test);
        return NULL;
    }
    overlap->function_count++;
    if (!matches || sums.edges == 0)
        return NULL;
    score_pair(&overlap->score, base, test);
    if (!is_scored_alone(test, comparison->options))
        return NULL;
    struct function_overlap alone = {test, {.base = sums_of(base), .test = sums}};
    score_pair(&alone.score, base, test);
    TRY_ALLOC(vector_push(&overlap->functions, alone));
    return NULL;
}

struct error *overlap_compute(struct overlap *overlap, const char *base_path, const char *test_path,
                              const struct overlap_options *options)
{
    AUTO(comparison)
    comparison = {overlap,
                  options,
                  {base_path, &overlap->base, &overlap->score.base, {0}, {0}},
                  {test_path, &overlap->test, &overlap->score.test, {0}, {0}}};
    TRY(parallel_for(2, parallel_width(0, 2), load_side, &comparison));
    for (size_t i = 0; i < overlap->test.functions.count; i++) {
        map_prefetch(&comparison.base.by_identity, key_ahead(&overlap->test, i));
        TRY(compare(&comparison, &overlap->test.functions.items[i]));
    }
    return NULL;
}

void overlap_destroy(struct overlap *overlap)
{
    profile_destroy(&overlap->base);
    profile_destroy(&overlap->test);
    vector_destroy(&overlap->functions);
}
