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
#include "count/ops/wrapped.h"

struct merger {
    struct name_cache names;
    struct binary_cache binaries;
    struct correlator *correlator;
    struct correlator without_binaries; /* the default, which only checks */
    pthread_mutex_t memo_lock;
    struct md5_memo *memo;
    bool is_finishing;
    bool drops_wrapped;
    struct wrapped_log wrapped;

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
    struct cursor rest; /* at the first run that is not held, if there is one */
    bool has_functions;
    uint64_t variant; /* of the runs that have any */
    struct raw_timeline timeline;
};

struct checked_run {
    struct cached_binary *cached;
    struct raw_run run;
    struct raw_binary *apart; /* holds the run instead, if functions must be left out of it */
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

/* Makes the functions of a binary that has all its runs ready to be added as a profile. */
static struct error *close_binary(struct merger *merger, struct raw_binary *binary)
{
    TRY(merger_note_losses(merger, binary));
    return raw_binary_zero_repeats(binary);
}

struct error *merger_drop_wrapped(struct merger *merger, struct profile *run, const char *source)
{
    return wrapped_drop(&merger->wrapped, run, source);
}

static struct error *flush_binary(void *context, struct cached_binary *cached)
{
    struct merger *const merger = context;
    struct raw_binary *const binary = &cached->binary;
    TRY(close_binary(merger, binary));
    /* Correlation may lend names that are not in the cache. */
    if (!merger->is_finishing || merger->binaries.entries.count ||
        !binary->profile.functions.count || correlator_was_needed(merger->correlator))
        return add_to_sum(merger, &binary->profile, 1, cached->source, binary->saturated);
    merger->sum.saturated |= binary->saturated;
    return profile_sum_add_last(&merger->sum, &binary->profile, &merger->names.arena,
                                cached->source);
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
        .drops_wrapped = options->drops_wrapped,
        .sum = {.trace_limits = options->trace_limits, .threads = threads},
    };
    *created = merger;
    return NULL;
}

static struct error *admit(struct merger *merger, uint64_t variant, const char *source)
{
    HOLD_LOCK(&merger->kind_lock);
    return instrumentation_admit(&merger->instrumentation, variant, source);
}

static struct error *set_apart(struct merger *merger, const struct raw_view *view,
                               struct checked_run *checked)
{
    TRY_ALLOC(checked->apart = calloc(1, sizeof(*checked->apart)));
    TRY(decode_binary(merger, checked->apart, view));
    return raw_run_assign(&checked->run, checked->apart);
}

/* Fills a zeroed `checked`, which is to be released even after an error. `timeline` may be NULL. */
static struct error *check_run(struct merger *merger, struct cursor *in, const char *source,
                               struct raw_timeline *timeline, struct checked_run *checked)
{
    struct raw_view view;
    TRY(raw_view_take(in, &view));
    TRY(binary_cache_acquire(&merger->binaries, &view, source, &checked->cached));
    struct error *const error = raw_run_decode(&checked->run, &checked->cached->binary, &view, in);
    if (error && !(checked->run.has_wrapped_counter && merger->drops_wrapped))
        return error;
    error_free(error);
    if (checked->run.has_wrapped_counter)
        TRY(set_apart(merger, &view, checked));
    return timeline ? raw_timeline_add(timeline, &checked->cached->binary, &view) : NULL;
}

static struct error *apply_run(struct merger *merger, const struct checked_run *checked,
                               uint64_t weight, const char *source)
{
    if (checked->apart) {
        TRY(close_binary(merger, checked->apart));
        TRY(merger_drop_wrapped(merger, &checked->apart->profile, source));
        return add_to_sum(merger, &checked->apart->profile, weight, source, false);
    }
    HOLD_LOCK(&checked->cached->lock);
    return raw_run_add(&checked->run, &checked->cached->binary, weight);
}

/* Passes `error` on, unless a binary's counts are lost here, which matters more. */
static struct error *release_run(struct merger *merger, struct checked_run *checked,
                                 struct error *error)
{
    raw_run_destroy(&checked->run);
    if (checked->apart)
        raw_binary_destroy(checked->apart);
    free(checked->apart);
    struct error *const lost =
        checked->cached ? binary_cache_release(&merger->binaries, checked->cached) : NULL;
    if (lost)
        error_free(error);
    return lost ?: error;
}

/* The file's runs must agree among themselves before it has any say in the kind of the merge. */
static struct error *check_run_of(struct merger *merger, struct raw_file *file, struct cursor *in,
                                  const char *source, struct checked_run *checked)
{
    TRY(check_run(merger, in, source, &file->timeline, checked));
    const struct profile *const profile = &checked->cached->binary.profile;
    if (profile->functions.count == 0)
        return NULL;
    if (file->has_functions)
        TRY(instrumentation_check_parts(file->variant, profile->variant));
    file->has_functions = true;
    file->variant = profile->variant;
    return NULL;
}

static struct error *check_raw(struct merger *merger, struct span contents, const char *source,
                               struct raw_file *file)
{
    file->rest = cursor_of(contents);
    do {
        TRY_ALLOC(vector_push(&file->runs, (struct checked_run){0}));
        TRY(check_run_of(merger, file, &file->rest, source,
                         &file->runs.items[file->runs.count - 1]));
    } while (raw_skip_padding(&file->rest) && file->runs.count < MOST_RUNS_HELD);
    for (struct cursor in = file->rest; raw_skip_padding(&in);) {
        struct checked_run checked = {0};
        TRY(release_run(merger, &checked, check_run_of(merger, file, &in, source, &checked)));
    }
    return raw_timeline_end_trace(&file->timeline);
}

static struct error *apply_rest(struct merger *merger, struct cursor in, uint64_t weight,
                                const char *source)
{
    while (raw_skip_padding(&in)) {
        struct checked_run checked = {0};
        struct error *const error = check_run(merger, &in, source, NULL, &checked)
                                        ?: apply_run(merger, &checked, weight, source);
        /* These runs were sound, so the file has changed, and part of it is in the sum. */
        if (error && error->code != ERROR_NO_MEMORY)
            error->code = ERROR_CONFLICT;
        TRY(error_context(release_run(merger, &checked, error), "%s: changed while it was read",
                          source));
    }
    return NULL;
}

static struct error *apply_raw(struct merger *merger, struct raw_file *file, uint64_t weight,
                               const char *source)
{
    if (file->has_functions)
        TRY(admit(merger, file->variant, source));
    vector_for_each(checked, &file->runs)
        TRY(apply_run(merger, checked, weight, source));
    TRY(apply_rest(merger, file->rest, weight, source));
    AUTO(profile) traces = {0};
    traces.traces = TAKE(file->timeline.traces);
    return traces.traces.seen ? add_to_sum(merger, &traces, weight, source, false) : NULL;
}

static struct error *add_raw(struct merger *merger, const struct file *input, uint64_t weight,
                             const char *source)
{
    struct raw_file file = {0};
    struct error *error =
        error_context(check_raw(merger, input->contents, source, &file), "%s", source);
    if (!error)
        error = file_check_size(input, source);
    if (!error)
        error = apply_raw(merger, &file, weight, source);
    vector_for_each(checked, &file.runs)
        error = release_run(merger, checked, error);
    vector_destroy(&file.runs);
    raw_timeline_destroy(&file.timeline);
    return error;
}

struct error *merger_add_profile(struct merger *merger, struct profile *profile, uint64_t weight,
                                 const char *source)
{
    if (profile->functions.count)
        TRY(admit(merger, profile->variant, source));
    return add_to_sum(merger, profile, weight, source, false);
}

/* Clearing the memo costs more than reading a small file. Without one, reading is only slower. */
static struct md5_memo *memo_for(struct merger *merger, const struct file *file)
{
    HOLD_LOCK(&merger->memo_lock);
    if (!merger->memo && file->contents.size >= sizeof(*merger->memo) / 4)
        merger->memo = calloc(1, sizeof(*merger->memo));
    return merger->memo;
}

struct error *merger_add(struct merger *merger, const struct file *file, uint64_t weight,
                         const char *source)
{
    const enum file_kind kind = file_kind_of(file->contents);
    if (kind == FILE_RAW)
        return add_raw(merger, file, weight, source);
    AUTO(profile) profile = {0};
    TRY(error_context(kind == FILE_INDEXED
                          ? indexed_read(file->contents, memo_for(merger, file), &profile)
                          : profile_read(file->contents, &profile),
                      "%s", source));
    TRY(file_check_size(file, source));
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
    wrapped_log_report(&merger->wrapped, warnings);
    correlator_finish(merger->correlator, warnings);
    return NULL;
}

struct error *merger_finish(struct merger *merger, struct profile *result,
                            const struct warnings *warnings)
{
    merger->is_finishing = true;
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
    wrapped_log_destroy(&merger->wrapped);
    free(merger->memo);
    free(merger);
}
