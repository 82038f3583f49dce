#include "count/model/profile_sum.h"

#include "base/hash.h"
#include "count/model/function_sum.h"
#include "count/model/profile_order.h"

enum {
    LOOKAHEAD = 16,      /* functions whose slots are fetched early */
    FUNCTIONS_NAMED = 20 /* in each sort of warning */
};

struct shape_conflict {
    struct span function;
    const char *source;
    const char *part;
};

static bool is_record_of(const struct profile *profile, size_t index, const struct function *wanted)
{
    return index < profile->functions.count &&
           profile->functions.items[index].name_md5 == wanted->name_md5 &&
           profile->functions.items[index].hash == wanted->hash;
}

static bool find_record(const struct profile_sum *sum, uint64_t key, const struct function *wanted,
                        size_t *index)
{
    for (struct map_search search = map_search(&sum->functions, key); map_next(&search, index);)
        if (is_record_of(&sum->profile, *index, wanted))
            return true;
    return false;
}

/* A name's first record has the name's MD5 for a key. Later ones share its copy of the name. */
static struct error *find_or_append(struct profile_sum *sum, const struct function *wanted,
                                    size_t *index)
{
    struct profile *const profile = &sum->profile;
    struct function function = {.name_md5 = wanted->name_md5, .hash = wanted->hash};
    uint64_t key = wanted->name_md5;
    if (map_find(&sum->functions, key, index) && profile->functions.items[*index].name_md5 == key) {
        function.name = profile->functions.items[*index].name;
        key = hash_pair(key, hash_pair(wanted->hash, 1));
        if (is_record_of(profile, *index, wanted))
            return NULL;
    } else {
        function.name = arena_copy_span(&profile->arena, wanted->name);
    }
    if (find_record(sum, key, wanted, index))
        return NULL;
    *index = profile->functions.count;
    TRY_ALLOC(function.name.data && vector_push(&profile->functions, function));
    TRY_ALLOC(map_add(&sum->functions, key, *index));
    return NULL;
}

static struct error *note_conflict(struct profile_sum *sum, size_t function, const char *source,
                                   const char *part)
{
    size_t known;
    if (map_find(&sum->conflicts_by_function, function, &known))
        return NULL;
    const struct shape_conflict conflict = {
        sum->profile.functions.items[function].name,
        arena_copy_span(&sum->profile.arena, span_of(source)).data, part};
    TRY_ALLOC(conflict.source && vector_push(&sum->conflicts, conflict));
    TRY_ALLOC(map_add(&sum->conflicts_by_function, function, sum->conflicts.count - 1));
    return NULL;
}

static struct error *add_functions(struct profile_sum *sum, const struct profile *addend,
                                   uint64_t weight, const char *source)
{
    const size_t least = addend->functions.count;
    TRY_ALLOC(vector_reserve(&sum->profile.functions, least) &&
              map_reserve(&sum->functions, least));
    struct addition addition = {.weight = weight, .arena = &sum->profile.arena};
    size_t index = SIZE_MAX;
    vector_for_each(function, &addend->functions) {
        /* Inputs mostly list functions in the same order, which spares the table. */
        if (!is_record_of(&sum->profile, ++index, function)) {
            if ((size_t)(function - addend->functions.items) + LOOKAHEAD < least)
                map_prefetch(&sum->functions, function[LOOKAHEAD].name_md5);
            TRY(find_or_append(sum, function, &index));
        }
        TRY(function_add(&sum->profile.functions.items[index], function, &addition));
        if (addition.mismatch)
            TRY(note_conflict(sum, index, source, addition.mismatch));
    }
    sum->saturated |= addition.saturated;
    return NULL;
}

static struct error *add_binary_id(struct profile_sum *sum, struct span id)
{
    struct profile *const profile = &sum->profile;
    struct map_search search = map_search(&sum->binary_ids, hash_span(id));
    for (size_t i; map_next(&search, &i);)
        if (span_equal(profile->binary_ids.items[i], id))
            return NULL;
    const struct span copy = arena_copy_span(&profile->arena, id);
    TRY_ALLOC(copy.data && vector_push(&profile->binary_ids, copy));
    TRY_ALLOC(map_add(&sum->binary_ids, search.key, profile->binary_ids.count - 1));
    return NULL;
}

static struct error *add_all_but_functions(struct profile_sum *sum, struct profile *addend,
                                           uint64_t weight)
{
    struct profile *const profile = &sum->profile;
    profile_adopt_traits(profile, addend);
    vector_for_each(id, &addend->binary_ids)
        TRY(add_binary_id(sum, *id));
    size_t index;
    vector_for_each(vtable, &addend->vtables.list)
        TRY(symbols_intern(&profile->vtables, *vtable, &profile->arena, &index));
    return trace_set_merge(&profile->traces, &addend->traces, weight, sum->trace_limits);
}

struct error *profile_sum_add(struct profile_sum *sum, struct profile *addend, uint64_t weight,
                              const char *source)
{
    TRY(add_functions(sum, addend, weight, source));
    return add_all_but_functions(sum, addend, weight);
}

/* Counters that two functions share would also share a later edit. */
static bool has_separate_counters(const struct profile *profile)
{
    const struct function *const functions = profile->functions.items;
    for (size_t i = 1; i < profile->functions.count; i++)
        if ((uintptr_t)functions[i].counters <
            (uintptr_t)(functions[i - 1].counters + functions[i - 1].counter_count))
            return false;
    return true;
}

static bool has_repeats(const struct profile *sorted)
{
    for (size_t i = 1; i < sorted->functions.count; i++)
        if (is_record_of(sorted, i - 1, &sorted->functions.items[i]))
            return true;
    return false;
}

struct error *profile_sum_add_last(struct profile_sum *sum, struct profile *addend,
                                   struct arena *names, const char *source)
{
    if (sum->profile.functions.count || !has_separate_counters(addend))
        return profile_sum_add(sum, addend, 1, source);
    TRY(profile_sort_functions(addend, MAX(sum->threads, 1)));
    if (has_repeats(addend))
        return profile_sum_add(sum, addend, 1, source);
    TRY(add_all_but_functions(sum, addend, 1));
    vector_destroy(&sum->profile.functions);
    sum->profile.functions = TAKE(addend->functions);
    sum->is_sorted = true;
    arena_absorb(&sum->profile.arena, &addend->arena);
    arena_absorb(&sum->profile.arena, names);
    return NULL;
}

static int compare_conflicts(const void *left, const void *right)
{
    const struct shape_conflict *const a = left, *const b = right;
    return span_compare(a->function, b->function);
}

static void warn_of_conflicts(struct profile_sum *sum, const struct warnings *warnings)
{
    vector_sort(&sum->conflicts, compare_conflicts);
    for (size_t i = 0; i < MIN(sum->conflicts.count, FUNCTIONS_NAMED); i++) {
        const struct shape_conflict *const conflict = &sum->conflicts.items[i];
        warning(warnings,
                "function %.*s: counter mismatch in %s: another record has the same hash, but "
                "other %s; "
                "those of the smaller record are left out. Are the profiles from different builds?",
                SPAN_ARGS(conflict->function), conflict->source, conflict->part);
    }
    if (sum->conflicts.count > FUNCTIONS_NAMED)
        warning(warnings, "%zu functions in all have a counter mismatch", sum->conflicts.count);
}

static bool is_saturated(const struct function *function)
{
    for (size_t i = 0; i < function_site_count(function); i++)
        if (function->sites[i].count && function->sites[i].items[0].count == UINT64_MAX)
            return true;
    return function_max_count(function) == COUNT_LIMIT;
}

static void warn_of_saturation(const struct profile *profile, const struct warnings *warnings)
{
    size_t count = 0;
    vector_for_each(function, &profile->functions)
        if (is_saturated(function) && count++ < FUNCTIONS_NAMED)
            warning(warnings,
                    "function %.*s: counter overflow: the count stays at the largest possible",
                    SPAN_ARGS(function->name));
    if (count > FUNCTIONS_NAMED)
        warning(warnings, "%zu functions in all have a counter overflow", count);
}

/* Returns how many entries the sites of this kind have lost. */
static size_t combine_sites(const struct function *function, enum value_kind kind)
{
    size_t repeats = 0;
    for (size_t i = 0; i < function->site_counts[kind]; i++) {
        struct value_site *const site = function_site(function, kind, i);
        const uint32_t before = site->count;
        if (before > 1)
            value_site_combine_equals(site, kind);
        repeats += before - site->count;
    }
    return repeats;
}

/*
 * A compiler takes each entry of a site for another value. Sound runs repeat a vtable, whose parts
 * have several addresses, but no size or call target.
 */
static void combine_repeated_values(const struct profile *profile, const struct warnings *warnings)
{
    size_t count = 0;
    struct span example = {0};
    vector_for_each(function, &profile->functions) {
        if (!function->sites)
            continue;
        combine_sites(function, VALUE_VTABLE);
        if (combine_sites(function, VALUE_CALL_TARGET) +
                combine_sites(function, VALUE_MEMOP_SIZE) &&
            (count++ == 0 || span_compare(function->name, example) < 0))
            example = function->name;
    }
    if (count)
        warning(warnings,
                "a value is repeated within a site of %zu function%s, such as %.*s; its counts are "
                "added up",
                count, plural(count), SPAN_ARGS(example));
}

/* Only now, with all counts in, is it known which values of a site are the most frequent. */
static void cut_sites(const struct profile *profile, const struct warnings *warnings)
{
    size_t count = 0;
    struct span example = {0};
    vector_for_each(function, &profile->functions) {
        for (size_t i = 0; i < function_site_count(function); i++) {
            if (function->sites[i].count <= VALUES_PER_SITE_LIMIT)
                continue;
            function->sites[i].count = VALUES_PER_SITE_LIMIT;
            if (count++ == 0)
                example = function->name;
        }
    }
    if (count)
        warning(warnings,
                "only the %d most frequent values are kept at %zu value site%s, the first in %.*s",
                VALUES_PER_SITE_LIMIT, count, plural(count), SPAN_ARGS(example));
}

struct error *profile_sum_finish(struct profile_sum *sum, struct profile *result,
                                 const struct warnings *warnings)
{
    map_destroy(&sum->functions);
    *result = TAKE(sum->profile);
    TRY(trace_set_sample(&result->traces, sum->trace_limits.reservoir_size));
    combine_repeated_values(result, warnings);
    if (!sum->is_sorted)
        TRY(profile_sort_functions(result, MAX(sum->threads, 1)));
    TRY(profile_sort_parts(result));
    warn_of_conflicts(sum, warnings);
    if (sum->saturated)
        warn_of_saturation(result, warnings);
    cut_sites(result, warnings);
    return NULL;
}

void profile_sum_destroy(struct profile_sum *sum)
{
    profile_destroy(&sum->profile);
    map_destroy(&sum->functions);
    map_destroy(&sum->binary_ids);
    vector_destroy(&sum->conflicts);
    map_destroy(&sum->conflicts_by_function);
}
