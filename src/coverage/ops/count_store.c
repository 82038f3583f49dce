#include "coverage/ops/count_store.h"

#include "base/hash.h"
#include "base/lock.h"
#include "common/file_kind.h"
#include "count/codec/binary_ids.h"
#include "count/codec/profile_read.h"
#include "count/codec/raw_run.h"

static const char *copy_text(struct count_store *store, const char *text)
{
    return arena_copy_span(&store->arena, span_of(text)).data;
}

struct error *count_store_add_binary(struct count_store *store, const char *path)
{
    HOLD_LOCK(&store->lock);
    struct map_search search = map_search(&store->binaries_by_path, hash_span(span_of(path)));
    for (size_t i; map_next(&search, &i);)
        if (strcmp(store->binaries.items[i], path) == 0)
            return NULL;
    const char *const copy = copy_text(store, path);
    TRY_ALLOC(copy && vector_push(&store->binaries, copy) &&
              map_add(&store->binaries_by_path, search.key, store->binaries.count - 1));
    return NULL;
}

static struct error *find_sum(struct count_store *store, bool is_raw, struct span key,
                              const struct store_input *input, struct binary_sum **found)
{
    HOLD_LOCK(&store->lock);
    struct map_search search = map_search(&store->sums_by_key, hash_span(key));
    for (size_t i; map_next(&search, &i);) {
        *found = store->sums.items[i];
        if ((*found)->is_raw == is_raw && span_equal((*found)->key, key))
            return NULL;
    }
    struct binary_sum *const sum = *found = arena_new(&store->arena, struct binary_sum, 1);
    TRY_ALLOC(sum);
    sum->place = (uint32_t)store->sums.count;
    sum->is_raw = is_raw;
    sum->key = arena_copy_span(&store->arena, key);
    sum->source = copy_text(store, input->source);
    if (input->module_path)
        TRY_ALLOC(sum->module_path = copy_text(store, input->module_path));
    TRY_ALLOC(sum->key.data && sum->source && vector_push(&store->sums, sum) &&
              map_add(&store->sums_by_key, search.key, sum->place));
    return NULL;
}

static struct span key_of(const struct raw_view *view)
{
    return view->binary_ids.size ? view->binary_ids : view->names;
}

/* Most functions of a test program never run, and a sum is kept for each program. */
static struct error *add_to_sum(struct count_store *store, struct binary_sum *sum,
                                struct profile *profile, const char *source)
{
    size_t kept = 0;
    vector_for_each(function, &profile->functions)
        if (function_ran(function))
            profile->functions.items[kept++] = *function;
    profile->functions.count = kept;
    HOLD_LOCK(&store->lock);
    return profile_sum_add(&sum->adding, profile, 1, source);
}

static struct error *list_namesakes(struct count_store *store, struct binary_sum *sum,
                                    const struct profile *profile)
{
    AUTO(map) seen = {0};
    HOLD_LOCK(&store->lock);
    sum->namesakes.count = 0;
    vector_for_each(function, &profile->functions) {
        size_t unused;
        if (!memchr(function->name.data, ':', function->name.size))
            continue;
        if (map_find(&seen, function->name_md5, &unused))
            TRY_ALLOC(vector_push(&sum->namesakes,
                                  (struct namesake){function->name_md5, function->hash}));
        else
            TRY_ALLOC(map_add(&seen, function->name_md5, 0));
    }
    return NULL;
}

static struct error *flush_binary(void *context, struct cached_binary *cached)
{
    struct count_store *const store = context;
    struct binary_sum *sum;
    TRY(find_sum(store, true, key_of(&cached->binary.view),
                 &(struct store_input){.source = cached->source}, &sum));
    TRY(list_namesakes(store, sum, &cached->binary.profile));
    TRY(correlator_note_losses(&store->correlator, &cached->binary));
    TRY(raw_binary_zero_repeats(&cached->binary));
    return add_to_sum(store, sum, &cached->binary.profile, cached->source);
}

/* The binaries are opened only now, since few profiles are lightweight. */
static struct error *correlate_lightweight(struct count_store *store, struct raw_binary *binary,
                                           const struct raw_view *view)
{
    HOLD_LOCK(&store->lock);
    while (store->correlator_binaries < store->binaries.count)
        error_free(binary_set_add(&store->correlator.binaries,
                                  store->binaries.items[store->correlator_binaries++],
                                  &(struct warnings){0}));
    struct error *const error = correlate(&store->correlator, binary, view, &store->names);
    if (error && error->code == ERROR_MISMATCH)
        return error_note(error, "name the binary that wrote it with --object");
    return error;
}

static struct error *decode_binary(void *context, struct raw_binary *binary,
                                   const struct raw_view *view)
{
    struct count_store *const store = context;
    TRY(raw_binary_decode(binary, view, &store->names));
    if (binary->claimed < view->header.counter_count)
        return correlate_lightweight(store, binary, view);
    return NULL;
}

void count_store_init(struct count_store *store)
{
    store->cache.decode = decode_binary;
    store->cache.flush = flush_binary;
    store->cache.context = store;
    store->correlator.kinds = (struct correlation_kinds){.debug_info = true, .sections = true};
    store->correlator.max_warnings = CORRELATE_DEFAULT_MAX_WARNINGS;
}

/* A counter that has wrapped round spoils its function in this run, and nothing else. */
static struct error *add_wrapped_run(struct count_store *store, const struct store_input *input,
                                     struct binary_sum *sum, const struct raw_run *run,
                                     const struct raw_view *view)
{
    AUTO(raw_binary) apart = {0};
    TRY(decode_binary(store, &apart, view));
    TRY(raw_run_assign(run, &apart));
    TRY(raw_binary_zero_repeats(&apart));
    TRY(wrapped_drop(&store->wrapped, &apart.profile, input->source));
    if (input->test.size)
        TRY(test_log_add_profile(&store->tests, input->test, sum->place, &apart.profile));
    return add_to_sum(store, sum, &apart.profile, input->source);
}

static struct error *add_run(struct count_store *store, const struct store_input *input,
                             struct cached_binary *cached, const struct raw_view *view,
                             struct cursor *in)
{
    AUTO(raw_run) run = {0};
    struct error *const error = raw_run_decode(&run, &cached->binary, view, in);
    if (error && !run.has_wrapped_counter)
        return error;
    error_free(error);
    struct binary_sum *sum;
    TRY(find_sum(store, true, key_of(view), input, &sum));
    if (run.has_wrapped_counter)
        return add_wrapped_run(store, input, sum, &run, view);
    if (input->test.size)
        TRY(test_log_add_raw(&store->tests, input->test, sum->place, &cached->binary, view));
    run.sites.count = 0; /* coverage has no use for value profiles */
    HOLD_LOCK(&cached->lock);
    return raw_run_add(&run, &cached->binary, 1);
}

static struct error *add_raw(struct count_store *store, const struct store_input *input)
{
    struct cursor in = cursor_of(input->contents);
    do {
        struct raw_view view;
        TRY(raw_view_take(&in, &view));
        struct cached_binary *cached;
        TRY(binary_cache_acquire(&store->cache, &view, input->source, &cached));
        struct error *const error = add_run(store, input, cached, &view, &in);
        struct error *const lost = binary_cache_release(&store->cache, cached);
        if (lost)
            error_free(error);
        TRY(lost ?: error);
    } while (raw_skip_padding(&in));
    return NULL;
}

static struct error *add_merged(struct count_store *store, const struct store_input *input)
{
    AUTO(profile) profile = {0};
    TRY(profile_read(input->contents, &profile));
    AUTO(buffer) key = {0};
    binary_ids_write(&key, &profile);
    buffer_u64(&key, profile.variant);
    TRY(buffer_check(&key));
    struct binary_sum *sum;
    TRY(find_sum(store, false, buffer_contents(&key), input, &sum));
    if (input->test.size)
        TRY(test_log_add_profile(&store->tests, input->test, sum->place, &profile));
    return add_to_sum(store, sum, &profile, input->source);
}

struct error *count_store_add(struct count_store *store, const struct store_input *input)
{
    if (input->module_path)
        TRY(count_store_add_binary(store, input->module_path));
    const bool is_raw = file_kind_of(input->contents) == FILE_RAW;
    return error_context(is_raw ? add_raw(store, input) : add_merged(store, input), "%s",
                         input->source);
}

struct error *count_store_finish(struct count_store *store, const struct warnings *warnings)
{
    TRY(binary_cache_flush(&store->cache));
    store->lost_counts = store->wrapped.reports.count > 0;
    wrapped_log_report(&store->wrapped, warnings);
    correlator_finish(&store->correlator, warnings);
    vector_for_each(sum, &store->sums)
        TRY(profile_sum_finish(&(*sum)->adding, &(*sum)->profile, warnings));
    return NULL;
}

void count_store_destroy(struct count_store *store)
{
    binary_cache_destroy(&store->cache);
    vector_for_each(sum, &store->sums) {
        profile_sum_destroy(&(*sum)->adding);
        profile_destroy(&(*sum)->profile);
        vector_destroy(&(*sum)->objects);
        vector_destroy(&(*sum)->namesakes);
    }
    vector_destroy(&store->sums);
    vector_destroy(&store->binaries);
    wrapped_log_destroy(&store->wrapped);
    test_log_destroy(&store->tests);
    map_destroy(&store->sums_by_key);
    map_destroy(&store->binaries_by_path);
    name_cache_destroy(&store->names);
    correlator_destroy(&store->correlator);
    arena_destroy(&store->arena);
}
