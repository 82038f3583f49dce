#include "jobs/merge/supplement.h"

#include "base/hash.h"

#include <md5.h>

enum {
    BOOST = 3 /* a scaled function's hottest counter is this many times the threshold */
};

/* An instrumented function, and what the samples say of it. */
struct candidate {
    struct function *function;
    uint64_t entries;
    uint64_t max_samples;
    bool is_sampled;
};

#define AMBIGUOUS (SIZE_MAX - 1)

struct supplement {
    VECTOR(struct candidate) candidates;
    struct map by_md5;     /* of the name that a candidate has in a sample profile */
    VECTOR(size_t) places; /* from what `by_md5` gives, to a candidate or to AMBIGUOUS */
    struct map ambiguous;  /* by the MD5s that were warned of */
    const struct warnings *warnings;
};

static void supplement_destroy(struct supplement *supplement)
{
    vector_destroy(&supplement->candidates);
    vector_destroy(&supplement->places);
    map_destroy(&supplement->by_md5);
    map_destroy(&supplement->ambiguous);
}

/* What -funique-internal-linkage-names appends: the MD5 of the file's name, in decimal. */
static void append_unique_suffix(struct buffer *out, struct span file)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX md5;
    MD5Init(&md5);
    MD5Update(&md5, (const uint8_t *)file.data, file.size);
    MD5Final(digest, &md5);
    unsigned __int128 value = 0;
    for (size_t i = 0; i < sizeof(digest); i++)
        value = value << 8 | digest[i];
    char digits[40];
    size_t first = sizeof(digits);
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    buffer_text(out, SAMPLE_UNIQUE_SUFFIX);
    buffer_bytes(out, digits + first, sizeof(digits) - first);
}

/* The two builds need not agree on unique names. */
static struct error *sampled_name_md5(struct span file, struct span name, bool samples_are_unique,
                                      uint64_t *md5)
{
    const struct span mark = SPAN(SAMPLE_UNIQUE_SUFFIX);
    const char *const suffix = memmem(name.data, name.size, mark.data, mark.size);
    if (suffix && !samples_are_unique)
        name.size = (size_t)(suffix - name.data);
    AUTO(buffer) sampled = {0};
    buffer_span(&sampled, name);
    if (!suffix && samples_are_unique)
        append_unique_suffix(&sampled, file);
    *md5 = name_md5(buffer_contents(&sampled));
    return buffer_check(&sampled);
}

/* A global function keeps its name. Two static ones cannot share one. */
static struct error *add_name(struct supplement *supplement, uint64_t md5, size_t candidate)
{
    size_t known;
    if (!map_find(&supplement->by_md5, md5, &known)) {
        TRY_ALLOC(vector_push(&supplement->places, candidate));
        TRY_ALLOC(map_add(&supplement->by_md5, md5, supplement->places.count - 1));
    } else if (known >= supplement->candidates.count) {
        supplement->places.items[known] = AMBIGUOUS;
    }
    return NULL;
}

static bool has_unique_names(const struct sample_profile *profile)
{
    vector_for_each(function, &profile->functions)
        if (span_contains(sample_context_leaf(function->context)->text, SPAN(SAMPLE_UNIQUE_SUFFIX)))
            return true;
    return profile->traits.unique_names && sample_profile_has_md5_names(profile);
}

/* A name with several hashes is left out: the samples cannot say which one they saw. */
static struct error *find_candidates(struct supplement *supplement, const struct profile *profile,
                                     bool samples_are_unique)
{
    for (size_t first = 0, count; first < profile->functions.count; first += count)
        if ((count = profile_name_run(profile, first)) == 1)
            TRY_ALLOC(
                vector_push(&supplement->candidates,
                            (struct candidate){.function = &profile->functions.items[first]}));
    for (size_t i = 0; i < supplement->candidates.count; i++)
        TRY(add_name(supplement, supplement->candidates.items[i].function->name_md5, i));
    for (size_t i = 0; i < supplement->candidates.count; i++) {
        /* Samples name a static function without its file. */
        const struct qualified_name name =
            symbol_split_name(supplement->candidates.items[i].function->name);
        if (!name.file.size)
            continue;
        uint64_t md5;
        TRY(sampled_name_md5(name.file, name.symbol, samples_are_unique, &md5));
        TRY(add_name(supplement, md5, i));
    }
    return NULL;
}

static struct error *find_candidate(struct supplement *supplement, const struct sample_name *name,
                                    struct candidate **candidate)
{
    const uint64_t md5 = sample_name_md5(name);
    size_t index;
    *candidate = NULL;
    if (!map_find(&supplement->by_md5, md5, &index))
        return NULL;
    if (supplement->places.items[index] != AMBIGUOUS) {
        *candidate = &supplement->candidates.items[supplement->places.items[index]];
    } else if (!map_find(&supplement->ambiguous, md5, &index)) {
        warning(supplement->warnings,
                "several files have a static function %.*s, so its samples adjust none of them",
                SPAN_ARGS(name->text));
        TRY_ALLOC(map_add(&supplement->ambiguous, md5, 0));
    }
    return NULL;
}

/* A callee without counters was inlined before instrumentation: its samples are `caller`'s. */
static struct error *credit_samples(struct supplement *supplement, const struct sample_name *name,
                                    const struct sample_body *body, uint64_t entries,
                                    struct candidate *caller)
{
    struct candidate *owner;
    TRY(find_candidate(supplement, name, &owner));
    if (owner)
        owner->entries = saturating_add(owner->entries, entries);
    if ((owner = owner ?: caller)) {
        owner->is_sampled = true;
        vector_for_each(line, &body->lines)
            if (!line->name)
                owner->max_samples = MAX(owner->max_samples, line->count);
    }
    vector_for_each(call, &body->callees)
        TRY(credit_samples(supplement, call->name, call->callee,
                           sample_body_entry_estimate(call->callee), owner));
    return NULL;
}

static uint64_t scaled(uint64_t count, uint64_t numerator, uint64_t denominator)
{
    const unsigned __int128 result = (unsigned __int128)count * numerator / denominator;
    return (uint64_t)MIN(result, COUNT_LIMIT);
}

static void scale_function(const struct function *function, uint64_t numerator,
                           uint64_t denominator)
{
    for (size_t i = 0; i < function->counter_count; i++)
        function->counters[i] = scaled(function->counters[i], numerator, denominator);
    for (size_t i = 0; i < function_site_count(function); i++)
        vector_for_each(value, &function->sites[i])
            value->count = scaled(value->count, numerator, denominator);
}

struct thresholds {
    uint64_t hot, cold;
};

static struct thresholds thresholds_of(const struct summary *summary)
{
    return (struct thresholds){summary_threshold(summary, SUMMARY_HOT_CUTOFF),
                               summary_threshold(summary, SUMMARY_COLD_CUTOFF)};
}

static void warm_up(const struct function *function, bool to_hot, struct thresholds counted,
                    const struct sample_supplement_options *options)
{
    const uint64_t max = function_max_count(function);
    if (max > counted.cold || function->counter_count < options->min_counters)
        return;
    size_t zeros = 0;
    for (size_t i = 0; i < function->counter_count; i++)
        zeros += !function->counters[i];
    const uint64_t wanted = saturating_multiply(to_hot ? counted.hot : counted.cold, BOOST);
    /* In single precision, 7 zeros of 10 are not more than a share of 0.7. */
    if (!max || (float)zeros / (float)function->counter_count > (float)options->zero_share)
        function->counters[0] = to_hot ? PSEUDO_COUNT_HOT : PSEUDO_COUNT_WARM;
    else if (wanted > max)
        scale_function(function, wanted, max);
}

static struct error *count_thresholds(const struct profile *profile, struct thresholds *thresholds)
{
    AUTO(summary) summary = {0};
    vector_for_each(function, &profile->functions)
        if (!function_is_pseudo(function))
            TRY(summary_add_function(&summary, function->counters, function->counter_count));
    TRY(summary_finish(&summary, summary_default_cutoffs, SUMMARY_DEFAULT_CUTOFF_COUNT));
    *thresholds = thresholds_of(&summary);
    return NULL;
}

struct error *sample_supplement(struct profile *profile, const struct sample_file *samples,
                                const struct sample_supplement_options *options,
                                const struct warnings *warnings)
{
    AUTO(supplement) supplement = {.warnings = warnings};
    TRY(find_candidates(&supplement, profile, has_unique_names(&samples->profile)));
    vector_for_each(function, &samples->profile.functions)
        TRY(credit_samples(&supplement, sample_context_leaf(function->context), function->body,
                           sample_profile_entry_estimate(&samples->profile, function->body), NULL));
    const struct thresholds sampled = thresholds_of(&samples->summary);
    struct thresholds counted;
    TRY(count_thresholds(profile, &counted));
    counted.cold = options->cold_count ?: counted.cold;
    vector_for_each(candidate, &supplement.candidates) {
        const uint64_t heat = MAX(candidate->entries, candidate->max_samples);
        if (candidate->is_sampled && heat >= sampled.cold)
            warm_up(candidate->function, heat >= sampled.hot, counted, options);
    }
    return NULL;
}
