#include "count/model/hashes.h"

#include "format/indexed.h"

enum {
    LAST_STATEMENT_KIND = 32,
    COPY_COUNT = 16,
    /* An older clang makes that many short hashes, and no long one, once in 2^32 programs. */
    CONVINCING_COUNT = 8,
};

static bool is_md5(uint64_t hash)
{
    if (hash >> 60)
        return true;
    if (hash >> 42 == 0)
        return false;
    for (; hash; hash >>= 6)
        if (hash % 64 == 0 || hash % 64 > LAST_STATEMENT_KIND)
            return true;
    return false;
}

static bool is_rust_name(struct span name)
{
    const size_t legacy_suffix = sizeof("17h0123456789abcdefE") - 1;
    return span_starts_with(name, SPAN("_R")) ||
           (name.size > legacy_suffix && name.data[name.size - 1] == 'E' &&
            span_starts_with(span_from(name, name.size - legacy_suffix), SPAN("17h")));
}

/* Rust's #[no_mangle] functions have plain names too, but never C++'s or a file before them. */
static bool is_clang_name(struct span name)
{
    return span_starts_with(name, SPAN("_Z")) || memchr(name.data, ':', name.size) ||
           memchr(name.data, ';', name.size);
}

static void count_in(struct large_functions *functions, struct span name)
{
    *functions = (struct large_functions){functions->count + 1, name};
}

/* Functions of one structure share a hash, and so are one piece of evidence. */
static void remember(uint64_t *seen, size_t *seen_count, uint64_t hash)
{
    size_t i = 0;
    while (i < *seen_count && seen[i] != hash)
        i++;
    if (i == *seen_count && i < CONVINCING_COUNT)
        seen[(*seen_count)++] = hash;
}

struct hash_census hash_census_take(const struct profile *profile)
{
    struct hash_census census = {0};
    if (profile->variant & VARIANT_IR)
        return census;
    uint64_t seen[CONVINCING_COUNT];
    size_t seen_count = 0;
    vector_for_each(function, &profile->functions) {
        if (!is_md5(function->hash))
            continue;
        if (is_rust_name(function->name)) {
            census.has_rust = true;
            continue;
        }
        const bool is_long = function->hash >> 60;
        count_in(is_long ? &census.long_hashes : &census.short_hashes, function->name);
        if (is_clang_name(function->name))
            count_in(is_long ? &census.long_of_clang : &census.short_of_clang, function->name);
        if (!is_long)
            remember(seen, &seen_count, function->hash);
    }
    census.short_is_no_chance =
        seen_count == CONVINCING_COUNT && census.short_hashes.count > census.long_hashes.count / 6;
    return census;
}

struct origin hashes_examine(const struct profile *profile)
{
    struct origin origin = profile->origin;
    if (!TAKE(origin.hashes_unexamined))
        return origin;
    const struct hash_census census = hash_census_take(profile);
    const bool is_older = (census.has_rust ? census.long_of_clang : census.long_hashes).count;
    /* Far more short hashes than chance gives show that a second compiler built a part. */
    origin.may_shorten_hashes |=
        census.short_hashes.count && (!is_older || census.short_is_no_chance);
    if (census.short_is_no_chance && !census.long_hashes.count && !census.has_rust) {
        origin.indexed_versions = 1U << INDEXED_SHORT_HASHES;
        origin.needs_old_version = false;
    }
    return origin;
}

/* One MD5 in a thousand reads as a full list of statement kinds, so those are copied too. */
static bool needs_copies(const struct function *function)
{
    return function->hash >> 60 == 0 && (function->hash >> 54 || is_md5(function->hash)) &&
           !is_rust_name(function->name);
}

bool hashes_is_copy_of(const struct profile *profile, const struct function *function,
                       uint64_t hash)
{
    return profile->origin.may_shorten_hashes && hash << 4 >> 4 == function->hash &&
           needs_copies(function);
}

static int compare_hashes(const void *left, const void *right)
{
    const struct function *const a = left, *const b = right;
    return COMPARE(a->hash, b->hash);
}

/* An older clang may have given the same function its long hash. That record gets both counts. */
static struct error *add_copy(struct profile *copied, const struct function *run, size_t count,
                              size_t run_start, struct function copy)
{
    const struct function *const real = bsearch(&copy, run, count, sizeof(*run), compare_hashes);
    if (!real) {
        TRY_ALLOC(vector_push(&copied->functions, copy));
        return NULL;
    }
    if (real->counter_count != copy.counter_count || function_is_pseudo(real) ||
        function_is_pseudo(&copy))
        return NULL;
    uint64_t *const sums = arena_new(&copied->arena, uint64_t, copy.counter_count);
    TRY_ALLOC(sums);
    for (uint32_t i = 0; i < copy.counter_count; i++)
        sums[i] = MIN(saturating_add(real->counters[i], copy.counters[i]), COUNT_LIMIT);
    copied->functions.items[run_start + (size_t)(real - run)].counters = sums;
    return NULL;
}

struct error *hashes_copy(const struct profile *profile, struct profile *copied)
{
    for (size_t first = 0, count; first < profile->functions.count; first += count) {
        count = profile_name_run(profile, first);
        const struct function *const run = profile->functions.items + first;
        const size_t start = copied->functions.count;
        for (size_t i = 0; i < count; i++)
            TRY_ALLOC(vector_push(&copied->functions, run[i]));
        for (size_t i = 0; i < count; i++) {
            struct function copy = run[i];
            for (uint64_t top = 1; top < COPY_COUNT && needs_copies(&run[i]); top++) {
                copy.hash = run[i].hash | top << 60;
                TRY(add_copy(copied, run, count, start, copy));
            }
        }
        qsort(copied->functions.items + start, copied->functions.count - start, sizeof(*run),
              compare_hashes);
    }
    return NULL;
}

/*
 * A copy has more than the others if a run with its very hash was added to it, here or by LLVM's
 * tools. It keeps that surplus. The other copies are left without counters.
 */
static void fold(struct function *const *copies)
{
    const struct function *least = copies[1];
    for (size_t top = 2; top < COPY_COUNT; top++)
        if (function_total(copies[top]) < function_total(least))
            least = copies[top];
    const struct function base = *least;
    for (size_t top = 1; top < COPY_COUNT; top++) {
        struct function *const copy = copies[top];
        if (copy != least && copy->counter_count != base.counter_count)
            continue;
        for (uint32_t i = 0; copy != least && i < copy->counter_count; i++)
            copy->counters[i] -= MIN(copy->counters[i], base.counters[i]);
        if (copy == least || !function_max_count(copy))
            copy->counter_count = 0;
    }
}

static struct error *fold_run(struct function *run, size_t count, bool *has_copies)
{
    AUTO(map) by_hash = {0};
    for (size_t i = 0, known; i < count; i++)
        if (!map_find(&by_hash, run[i].hash, &known))
            TRY_ALLOC(map_add(&by_hash, run[i].hash, i));
    for (size_t i = 0; i < count; i++) {
        struct function *copies[COPY_COUNT];
        uint64_t top = 0;
        for (size_t index; top < COPY_COUNT && needs_copies(&run[i]) &&
                           map_find(&by_hash, run[i].hash | top << 60, &index);)
            copies[top++] = &run[index];
        if (top == COPY_COUNT && copies[0] == &run[i]) {
            fold(copies);
            *has_copies = true;
        }
    }
    return NULL;
}

struct error *hashes_fold_copies(struct profile *profile)
{
    if (profile->variant & VARIANT_IR)
        return NULL;
    bool has_copies = false;
    for (size_t first = 0, count; first < profile->functions.count; first += count) {
        count = profile_name_run(profile, first);
        if (count >= COPY_COUNT)
            TRY(fold_run(profile->functions.items + first, count, &has_copies));
    }
    if (!has_copies)
        return NULL;
    size_t kept = 0;
    vector_for_each(function, &profile->functions)
        if (function->counter_count)
            profile->functions.items[kept++] = *function;
    profile->functions.count = kept;
    profile->origin.may_shorten_hashes = true;
    return NULL;
}
