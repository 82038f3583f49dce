#include "sample/ops/overlap.h"

#include <math.h>

struct comparison {
    const struct sample_overlap_options *options;
    uint64_t hot_counts[SAMPLE_SIDES];
    struct sample_overlap *overlap;
    struct sample_agreement function; /* the one being compared */
    struct buffer context;
};

static void comparison_destroy(struct comparison *comparison)
{
    buffer_destroy(&comparison->context);
}

static void add_to(uint64_t *sum, uint64_t count)
{
    *sum = saturating_add(*sum, count);
}

static void tally(struct sample_tally *tally, bool in_base, bool in_test, uint64_t count)
{
    if (in_base && in_test)
        tally->shared += count;
    else if (in_base || in_test)
        tally->unique[in_base ? SAMPLE_BASE : SAMPLE_TEST] += count;
}

static double share(const struct sample_agreement *whole, const uint64_t *counts, int side)
{
    return whole->samples[side] ? (double)counts[side] / (double)whole->samples[side] : 0;
}

static double share_distance(const struct sample_agreement *whole, const uint64_t *counts)
{
    return fabs(share(whole, counts, SAMPLE_BASE) - share(whole, counts, SAMPLE_TEST));
}

/* This and the next three return how far apart the shares are, from 0 to 2 for a whole function. */
static double compare_counts(struct comparison *comparison, const uint64_t *counts, uint64_t lines)
{
    const uint64_t base = counts[SAMPLE_BASE], test = counts[SAMPLE_TEST];
    add_to(&comparison->function.smaller, MIN(base, test));
    add_to(&comparison->function.larger, MAX(base, test));
    tally(&comparison->overlap->hot_lines, base >= comparison->hot_counts[SAMPLE_BASE],
          test >= comparison->hot_counts[SAMPLE_TEST], lines);
    return share_distance(&comparison->function, counts);
}

static double compare_unique(struct comparison *comparison, int side, uint64_t count,
                             uint64_t lines)
{
    uint64_t counts[SAMPLE_SIDES] = {0};
    counts[side] = count;
    add_to(&comparison->function.unique[side], count);
    return compare_counts(comparison, counts, lines);
}

static double compare_unique_body(struct comparison *comparison, int side,
                                  const struct sample_body *body)
{
    const struct sample_statistics statistics =
        sample_body_statistics(body, comparison->hot_counts[side]);
    return compare_unique(comparison, side, statistics.sum, statistics.hot_lines);
}

/* Steps through two lists at once. One of `pair` is NULL if only the other list has the entry. */
static bool next_pair(struct sample_list *lists, const struct sample_entry **pair)
{
    if (!lists[0].count && !lists[1].count)
        return false;
    const int order = !lists[0].count   ? 1
                      : !lists[1].count ? -1
                                        : sample_entry_compare(lists[0].items, lists[1].items);
    for (int side = 0; side < SAMPLE_SIDES; side++) {
        const bool is_due = side ? order >= 0 : order <= 0;
        pair[side] = is_due ? lists[side].items++ : NULL;
        lists[side].count -= is_due;
    }
    return true;
}

static double compare_bodies(struct comparison *comparison, const struct sample_body *base,
                             const struct sample_body *test)
{
    double distance = 0;
    const struct sample_entry *pair[SAMPLE_SIDES];
    for (struct sample_list lines[] = {base->lines, test->lines}; next_pair(lines, pair);) {
        const int side = pair[SAMPLE_BASE] ? SAMPLE_BASE : SAMPLE_TEST;
        if (pair[side]->name)
            continue;
        distance +=
            pair[0] && pair[1]
                ? compare_counts(comparison, (uint64_t[]){pair[0]->count, pair[1]->count}, 1)
                : compare_unique(comparison, side, pair[side]->count, 1);
    }
    for (struct sample_list calls[] = {base->callees, test->callees}; next_pair(calls, pair);) {
        const int side = pair[SAMPLE_BASE] ? SAMPLE_BASE : SAMPLE_TEST;
        distance += pair[0] && pair[1]
                        ? compare_bodies(comparison, pair[0]->callee, pair[1]->callee)
                        : compare_unique_body(comparison, side, pair[side]->callee);
    }
    return distance;
}

static void add_to_program(struct sample_agreement *program,
                           const struct sample_agreement *function)
{
    add_to(&program->smaller, function->smaller);
    add_to(&program->larger, function->larger);
    for (int side = 0; side < SAMPLE_SIDES; side++) {
        add_to(&program->unique[side], function->unique[side]);
        program->similarity += function->similarity * share(program, function->samples, side) / 2;
    }
}

static struct error *keep_details(struct comparison *comparison, struct sample_context context,
                                  bool is_shared, uint64_t max_count)
{
    const struct sample_overlap_options *const options = comparison->options;
    const double least_similarity = (double)options->similarity_cutoff / (double)SUMMARY_SCALE;
    bool is_wanted = max_count >= options->value_cutoff ||
                     (is_shared && comparison->function.similarity < least_similarity);
    if (!is_wanted && is_shared && options->function && *options->function) {
        comparison->context.size = 0;
        sample_print_context(&comparison->context, context);
        TRY(buffer_check(&comparison->context));
        is_wanted =
            span_contains(buffer_contents(&comparison->context), span_of(options->function));
    }
    const struct sample_function_overlap details = {context, comparison->function};
    TRY_ALLOC(!is_wanted || vector_push(&comparison->overlap->details, details));
    return NULL;
}

/* One of `pair` may be NULL. */
static struct error *compare_functions(struct comparison *comparison,
                                       const struct sample_function *const *pair)
{
    struct sample_overlap *const overlap = comparison->overlap;
    struct sample_agreement *const function = &comparison->function;
    *function = (struct sample_agreement){0};
    uint64_t max_counts[SAMPLE_SIDES] = {0};
    bool is_hot[SAMPLE_SIDES] = {0};
    for (int side = 0; side < SAMPLE_SIDES; side++) {
        if (!pair[side])
            continue;
        const struct sample_statistics statistics = sample_body_statistics(pair[side]->body, 0);
        function->samples[side] = statistics.sum;
        max_counts[side] = statistics.max;
        is_hot[side] = statistics.max >= comparison->hot_counts[side];
    }
    const struct sample_function *const base = pair[SAMPLE_BASE], *const test = pair[SAMPLE_TEST];
    tally(&overlap->functions, base, test, 1);
    tally(&overlap->hot_functions, is_hot[SAMPLE_BASE], is_hot[SAMPLE_TEST], 1);
    if (base && test)
        function->similarity = (2 - compare_bodies(comparison, base->body, test->body)) / 2 *
                               (1 - share_distance(&overlap->program, function->samples));
    else
        compare_unique_body(comparison, base ? SAMPLE_BASE : SAMPLE_TEST, (base ?: test)->body);
    add_to_program(&overlap->program, function);
    return test ? keep_details(comparison, test->context, base, max_counts[SAMPLE_TEST]) : NULL;
}

static int compare_details(const void *left, const void *right)
{
    const struct sample_function_overlap *const a = left, *const b = right;
    return COMPARE(b->agreement.samples[SAMPLE_BASE], a->agreement.samples[SAMPLE_BASE])
               ?: sample_context_compare(a->context, b->context);
}

static struct error *compare_profiles(struct comparison *comparison,
                                      const struct sample_profile *base,
                                      const struct sample_profile *test)
{
    vector_for_each(function, &test->functions) {
        const struct sample_function *const pair[] = {sample_profile_find(base, function->context),
                                                      function};
        TRY(compare_functions(comparison, pair));
    }
    vector_for_each(function, &base->functions)
        if (!sample_profile_find(test, function->context))
            TRY(compare_functions(comparison, (const struct sample_function *[]){function, NULL}));
    vector_sort(&comparison->overlap->details, compare_details);
    return NULL;
}

static struct error *learn_names(struct sample_profile *profile, const struct sample_profile *other)
{
    if (!sample_profile_has_md5_names(profile))
        return NULL;
    TRY(sample_profile_reveal_names(profile, &other->names));
    return sample_profile_normalize(profile, NULL);
}

struct error *sample_overlap_measure(struct sample_file *const files[SAMPLE_SIDES],
                                     const struct sample_overlap_options *options,
                                     struct sample_overlap *overlap)
{
    struct sample_profile *const base = &files[SAMPLE_BASE]->profile;
    struct sample_profile *const test = &files[SAMPLE_TEST]->profile;
    const char *const difference = sample_traits_conflict(base->traits, test->traits);
    if (difference)
        return error_new(ERROR_MISMATCH, "cannot compare a %s profile with one that is not",
                         difference);
    TRY(learn_names(base, test));
    TRY(learn_names(test, base));
    AUTO(comparison) comparison = {.options = options, .overlap = overlap};
    uint64_t *const samples = overlap->program.samples;
    for (int side = 0; side < SAMPLE_SIDES; side++) {
        comparison.hot_counts[side] = summary_threshold(&files[side]->summary, SUMMARY_HOT_CUTOFF);
        vector_for_each(function, &files[side]->profile.functions)
            add_to(&samples[side], sample_body_statistics(function->body, 0).sum);
    }
    return samples[0] && samples[1] ? compare_profiles(&comparison, base, test) : NULL;
}

void sample_overlap_destroy(struct sample_overlap *overlap)
{
    vector_destroy(&overlap->details);
}
