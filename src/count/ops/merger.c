#include "count/ops/merger.h"

#include "base/lock.h"
#include "base/parallel.h"
#include "common/file_kind.h"
#include "count/codec/profile_read.h"
#include "count/codec/raw_run.h"
#include "count/codec/raw_timeline.h"
#include "count/model/profile_sum.h"
#include "count/ops/binary_cache.h"
#include "count/ops/correlate.h"
#include "count/ops/instrumentation.h"

struct merger {
    struct name_cache names;
    struct binary_cache binaries;
    struct correlator *correlator;
    struct correlator without_binaries; /* the default, which only checks */
    struct md5_memo *memo;

    pthread_mutex_t kind_lock;
    struct instrumentation instrumentation;
    uint64_t variant_without_functions; /* of the inputs without functions, which cannot conflict */

    pthread_mutex_t sum_lock;
    struct profile_sum sum;
};

/* A run keeps its binary in memory, so those of a file past this many are decoded twice instead. */
enum {
    MOST_RUNS_HELD = 1024
};

/* A raw file, checked and ready to be added. */
struct raw_file {
    VECTOR(struct checked_run) runs;
    struct cursor rest;             /* at the first run that is not held, if there is one */
    VECTOR(uint64_t) rest_variants; /* to be admitted before anything is added */
    struct raw_timeline timeline;
};

struct checked_run {
    struct cached_binary *cached;
    struct raw_run run;
};

static struct error *decode_binary(void *context, struct raw_binary *binary,
                                   const struct raw_view *view)
{
    struct merger *const merger = context;
    TRY(raw_binary_decode(binary, view, &merger->names));
    return correlate(merger->correlator, binary, view, &merger->names);
}

static struct error *add_to_sum(struct merger *merger, struct profile *profile, uint64_t weight,
                                const char *source, bool saturated)
{
    HOLD_LOCK(&merger->sum_lock);
    merger->sum.saturated |= saturated;
    if (profile->functions.count == 0) {
        merger->variant_without_functions |= profile->variant;
        profile->variant &= VARIANT_TEMPORAL;
    }
    return profile_sum_add(&merger->sum, profile, weight, source);
}

struct error *merger_note_losses(struct merger *merger, const struct raw_binary *binary)
{
    return correlator_note_losses(merger->correlator, binary);
}

static struct error *flush_binary(void *context, struct cached_binary *cached)
{
    TRY(merger_note_losses(context, &cached->binary));
    TRY(raw_binary_zero_repeats(&cached->binary));
    return add_to_sum(context, &cached->binary.profile, 1, cached->source,
                      cached->binary.saturated);
}

struct error *merger_create(const struct merger_options *options, struct merger **created)
{
    struct merger *const merger = malloc(sizeof(*merger));
    TRY_ALLOC(merger);
    const unsigned threads = parallel_width(options->threads, SIZE_MAX);
    *merger = (struct merger){
        .names.threads = threads,
        .binaries = {.decode = decode_binary, .flush = flush_binary, .context = merger},
        .correlator = options->correlator ?: &merger->without_binaries,
        .sum = {.trace_limits = options->trace_limits, .threads = threads},
    };
    *created = merger;
    merger->memo = calloc(1, sizeof(*merger->memo));
    TRY_ALLOC(merger->memo);
    return NULL;
}

static struct error *admit_variant(struct merger *merger, uint64_t variant, const char *source)
{
    HOLD_LOCK(&merger->kind_lock);
    return instrumentation_admit(&merger->instrumentation, variant, source);
}

static struct error *admit(struct merger *merger, const struct profile *profile, const char *source)
{
    return profile->functions.count ? admit_variant(merger, profile->variant, source) : NULL;
}

/* Fills a zeroed `checked`, which is to be released even after an error. `timeline` may be NULL. */
static struct error *check_run(struct merger *merger, struct cursor *in, const char *source,
                               struct raw_timeline *timeline, struct checked_run *checked)
{
    struct raw_view view;
    TRY(raw_view_take(in, &view));
    TRY(binary_cache_acquire(&merger->binaries, &view, source, &checked->cached));
    TRY(raw_run_decode(&checked->run, &checked->cached->binary, &view, in));
    return timeline ? raw_timeline_add(timeline, &checked->cached->binary, &view) : NULL;
}

static struct error *apply_run(const struct checked_run *checked, uint64_t weight)
{
    HOLD_LOCK(&checked->cached->lock);
    return raw_run_add(&checked->run, &checked->cached->binary, weight);
}

/* Passes `error` on, unless a binary's counts are lost here, which matters more. */
static struct error *release_run(struct merger *merger, struct checked_run *checked,
                                 struct error *error)
{
    raw_run_destroy(&checked->run);
    struct error *const lost =
        checked->cached ? binary_cache_release(&merger->binaries, checked->cached) : NULL;
    if (lost)
        error_free(error);
    return lost ?: error;
}

static struct error *note_variant(struct raw_file *file, const struct profile *profile)
{
    const size_t count = file->rest_variants.count;
    if (profile->functions.count &&
        (count == 0 || file->rest_variants.items[count - 1] != profile->variant))
        TRY_ALLOC(vector_push(&file->rest_variants, profile->variant));
    return NULL;
}

static struct error *check_rest(struct merger *merger, const char *source, struct raw_file *file)
{
    for (struct cursor in = file->rest; raw_skip_padding(&in);) {
        struct checked_run checked = {0};
        struct error *const error = check_run(merger, &in, source, &file->timeline, &checked)
                                        ?: note_variant(file, &checked.cached->binary.profile);
        TRY(release_run(merger, &checked, error));
    }
    return NULL;
}

static struct error *check_raw(struct merger *merger, struct span contents, const char *source,
                               struct raw_file *file)
{
    file->rest = cursor_of(contents);
    do {
        TRY_ALLOC(vector_push(&file->runs, (struct checked_run){0}));
        TRY(check_run(merger, &file->rest, source, &file->timeline,
                      &file->runs.items[file->runs.count - 1]));
    } while (raw_skip_padding(&file->rest) && file->runs.count < MOST_RUNS_HELD);
    TRY(check_rest(merger, source, file));
    return raw_timeline_end_trace(&file->timeline);
}

static struct error *apply_rest(struct merger *merger, struct cursor in, uint64_t weight,
                                const char *source)
{
    while (raw_skip_padding(&in)) {
        struct checked_run checked = {0};
        struct error *const error =
            check_run(merger, &in, source, NULL, &checked) ?: apply_run(&checked, weight);
        TRY(release_run(merger, &checked, error));
    }
    return NULL;
}

static struct error *apply_raw(struct merger *merger, struct raw_file *file, uint64_t weight,
                               const char *source)
{
    vector_for_each(checked, &file->runs)
        TRY(admit(merger, &checked->cached->binary.profile, source));
    vector_for_each(variant, &file->rest_variants)
        TRY(admit_variant(merger, *variant, source));
    vector_for_each(checked, &file->runs)
        TRY(apply_run(checked, weight));
    TRY(apply_rest(merger, file->rest, weight, source));
    AUTO(profile) traces = {0};
    traces.traces = TAKE(file->timeline.traces);
    return traces.traces.seen ? add_to_sum(merger, &traces, weight, source, false) : NULL;
}

static struct error *release_raw(struct merger *merger, struct raw_file *file, struct error *error)
{
    vector_for_each(checked, &file->runs)
        error = release_run(merger, checked, error);
    vector_destroy(&file->runs);
    vector_destroy(&file->rest_variants);
    raw_timeline_destroy(&file->timeline);
    return error;
}

static struct error *add_raw(struct merger *merger, struct span contents, uint64_t weight,
                             const char *source)
{
    struct raw_file file = {0};
    struct error *error = error_context(check_raw(merger, contents, source, &file), "%s", source);
    if (!error)
        error = apply_raw(merger, &file, weight, source);
    return release_raw(merger, &file, error);
}

struct error *merger_add_profile(struct merger *merger, struct profile *profile, uint64_t weight,
                                 const char *source)
{
    TRY(admit(merger, profile, source));
    return add_to_sum(merger, profile, weight, source, false);
}

struct error *merger_add(struct merger *merger, struct span contents, uint64_t weight,
                         const char *source)
{
    const enum file_kind kind = file_kind_of(contents);
    if (kind == FILE_RAW)
        return add_raw(merger, contents, weight, source);
    AUTO(profile) profile = {0};
    TRY(error_context(kind == FILE_INDEXED ? indexed_read(contents, merger->memo, &profile)
                                           : profile_read(contents, &profile),
                      "%s", source));
    return merger_add_profile(merger, &profile, weight, source);
}

struct error *merger_decode_binary(struct merger *merger, struct raw_binary *binary,
                                   const struct raw_view *view)
{
    return decode_binary(merger, binary, view);
}

struct span merger_find_name(const struct merger *merger, uint64_t md5)
{
    const struct symbol *const symbol = symbols_find(&merger->names.interned, md5);
    if (symbol)
        return symbol->name;
    const struct function *const functions = merger->sum.profile.functions.items;
    struct map_search search = map_search(&merger->sum.functions, md5);
    for (size_t i; map_next(&search, &i);)
        if (functions[i].name_md5 == md5)
            return functions[i].name;
    return SPAN("");
}

struct error *merger_end_inputs(struct merger *merger, const struct warnings *warnings)
{
    TRY(binary_cache_flush(&merger->binaries));
    correlator_finish(merger->correlator, warnings);
    return NULL;
}

struct error *merger_finish(struct merger *merger, struct profile *result,
                            const struct warnings *warnings)
{
    TRY(merger_end_inputs(merger, warnings));
    name_cache_destroy(&merger->names);
    if (merger->sum.profile.functions.count == 0)
        merger->sum.profile.variant |= merger->variant_without_functions;
    return profile_sum_finish(&merger->sum, result, warnings);
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    binary_cache_destroy(&merger->binaries);
    correlator_destroy(&merger->without_binaries);
    name_cache_destroy(&merger->names);
    instrumentation_destroy(&merger->instrumentation);
    profile_sum_destroy(&merger->sum);
    free(merger->memo);
    free(merger);
}
