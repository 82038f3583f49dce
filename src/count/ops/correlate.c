#include "count/ops/correlate.h"

#include "base/lock.h"
#include "count/ops/correlate_match.h"

#include <inttypes.h>

/* 256 MB of them. Past that, a binary that the merge puts aside and meets again is read again. */
enum {
    KEPT_PROBE_LIMIT = 4 << 20
};

/* What looking for one binary has come to. Once it is in the correlator, only its texts change. */
struct correlation {
    struct error *error;
    struct probe_table table; /* empty if it was past the limit */
    struct buffer warnings;   /* each ends in a NUL */
    struct buffer loss;       /* one more, which joins them once counts are in fact left out */
};

static void correlation_free(struct correlation **correlation)
{
    if (!*correlation)
        return;
    error_free((*correlation)->error);
    probe_table_destroy(&(*correlation)->table);
    buffer_destroy(&(*correlation)->warnings);
    buffer_destroy(&(*correlation)->loss);
    free(*correlation);
}

static void keep_warning(void *warnings, const char *message)
{
    buffer_bytes(warnings, message, strlen(message) + 1);
}

/* Marks a function's counters, with its timestamp and the padding that this brings with it. */
static void mark_claimed(const struct raw_binary *binary, const struct function *function,
                         uint8_t *claimed)
{
    const size_t slots = raw_timestamp_slots(&binary->view);
    const size_t start = (size_t)(function->counters - binary->counters) - slots;
    const size_t end = align_up(start + slots + function->counter_count, MAX(slots, 1));
    memset(claimed + start, 1, MIN(end, binary->view.header.counter_count) - start);
}

/* One byte for each counter, from malloc(). */
static uint8_t *claimed_counters(const struct raw_binary *binary)
{
    uint8_t *const claimed = calloc(binary->view.header.counter_count, 1);
    vector_for_each(function, &binary->profile.functions)
        if (claimed)
            mark_claimed(binary, function, claimed);
    return claimed;
}

/* In a partly correlated program, an inline function may have both a record and a probe. */
static struct error *add_probes(struct raw_binary *binary, const struct probe_table *table)
{
    AUTO_FREE uint8_t *claimed = claimed_counters(binary);
    TRY_ALLOC(claimed && vector_reserve(&binary->profile.functions,
                                        binary->profile.functions.count + table->probes.count));
    binary->counter_skew = binary->view.header.record_count ? 0 : table->counter_skew;
    vector_for_each(probe, &table->probes) {
        const uint64_t first = probe->counter_offset / raw_counter_size(binary->view.variant);
        if (first < binary->view.header.counter_count && claimed[first])
            continue;
        struct error *const error = raw_binary_add_function(binary, probe);
        if (error)
            return error_note(error_context(error, "%s: damaged", table->path), DAMAGED_FILE_NOTE);
    }
    return NULL;
}

struct unclaimed {
    uint64_t counters;
    bool ran;
};

/*
 * Timestamps are aligned among coverage bytes, and the zeros that pad a function look like covered
 * blocks. They follow a word that is all unset, as the counters of a function that ran do not.
 */
static bool may_be_padding(const struct raw_binary *binary, const uint8_t *claimed, size_t index)
{
    const size_t word = index - index % MAX(raw_timestamp_slots(&binary->view), 1);
    return word && word != index && !claimed[word - 1] && !binary->counters[word - 1];
}

static struct error *find_unclaimed(const struct raw_binary *binary, struct unclaimed *unclaimed)
{
    AUTO_FREE uint8_t *claimed = claimed_counters(binary);
    TRY_ALLOC(claimed);
    for (size_t i = 0; i < binary->view.header.counter_count - (binary->counter_skew > 0); i++) {
        unclaimed->counters += !claimed[i];
        unclaimed->ran |= !claimed[i] && binary->counters[i] && !may_be_padding(binary, claimed, i);
    }
    return NULL;
}

static struct error *warn_of_losses(const struct match_request *request,
                                    const struct raw_view *view, struct correlation *correlation)
{
    const char *const path = correlation->table.path;
    struct unclaimed unclaimed = {0};
    TRY(find_unclaimed(request->raw, &unclaimed));
    if (unclaimed.counters)
        warning(&(struct warnings){.emit = keep_warning, .context = &correlation->loss},
                "%s: %" PRIu64 " of its %" PRIu64 " counters belong to no function that it "
                "describes, and are left out. Debug-info correlation misses all code without debug "
                "info, and a program that mixes the two kinds needs both options",
                path, unclaimed.counters, view->header.counter_count);
    bool has_bitmaps = false;
    vector_for_each(function, &request->raw->profile.functions)
        has_bitmaps |= function->bitmap_size > 0;
    if (view->header.bitmap_size && !has_bitmaps)
        warning(
            request->warnings,
            "%s: MC/DC coverage will be 0%%: before clang 23, debug info does not say where the "
            "MC/DC bitmaps are. Build with -profile-correlate=binary instead",
            path);
    return NULL;
}

/*
 * No flag tells a program whose objects are only partly built for binary correlation from an
 * ordinary one with gaps between its counters. So that is merged as it is, but not in silence.
 */
static struct error *forgive_mismatch(const struct match_request *request,
                                      const struct raw_view *view, struct error *error,
                                      struct buffer *loss)
{
    if (error->code != ERROR_MISMATCH || !view->header.record_count ||
        view->variant & VARIANT_CORRELATED)
        return error;
    error_free(error);
    struct unclaimed unclaimed = {0};
    TRY(find_unclaimed(request->raw, &unclaimed));
    if (unclaimed.counters)
        warning(&(struct warnings){.emit = keep_warning, .context = loss},
                "%" PRIu64
                " counters of the program with %.*s have no record, and are left out. If "
                "some of it was built with -profile-correlate=binary, pass it with --binary-file",
                unclaimed.counters, SPAN_ARGS(request->raw->profile.functions.items[0].name));
    return NULL;
}

static struct error *search(struct correlator *correlator, struct raw_binary *binary,
                            const struct raw_view *view, struct name_cache *names,
                            struct correlation *correlation)
{
    const struct warnings warnings = {.emit = keep_warning, .context = &correlation->warnings};
    const struct match_request request = {correlator, binary, names, &warnings};
    const struct binary_set *const set = &correlator->binaries;
    struct error *const error = set->binaries.count || debug_search_was_requested(&set->search)
                                    ? correlate_match(&request, &correlation->table)
                                    : raw_lacks_records(view);
    if (error)
        return forgive_mismatch(&request, view, error, &correlation->loss);
    map_destroy(&correlation->table.by_counter_offset);
    TRY(add_probes(binary, &correlation->table));
    return warn_of_losses(&request, view, correlation);
}

static struct correlation *recall(struct correlator *correlator, uint64_t fingerprint)
{
    HOLD_LOCK(&correlator->lock);
    size_t index;
    return map_find(&correlator->by_fingerprint, fingerprint, &index)
               ? correlator->correlations.items[index]
               : NULL;
}

/* Takes `*correlation`, unless one is known already. */
static struct error *remember(struct correlator *correlator, uint64_t fingerprint,
                              struct correlation **correlation)
{
    TRY(buffer_check(&(*correlation)->warnings));
    TRY(buffer_check(&(*correlation)->loss));
    HOLD_LOCK(&correlator->lock);
    size_t index = correlator->correlations.count;
    if (map_find(&correlator->by_fingerprint, fingerprint, &index))
        return NULL;
    struct probe_table *const table = &(*correlation)->table;
    if ((*correlation)->error || correlator->kept_probes + table->probes.count > KEPT_PROBE_LIMIT)
        probe_table_destroy(table);
    correlator->kept_probes += table->probes.count;
    TRY_ALLOC(vector_reserve(&correlator->correlations, index + 1) &&
              map_add(&correlator->by_fingerprint, fingerprint, index));
    correlator->correlations.items[correlator->correlations.count++] = TAKE(*correlation);
    return NULL;
}

static struct error *copy_error(const struct error *error)
{
    if (!error || error == &error_no_memory)
        return error ? &error_no_memory : NULL;
    struct error *const copy = error_new(error->code, "%s", error->message);
    return error->note ? error_note(copy, "%s", error->note) : copy;
}

struct error *correlate(struct correlator *correlator, struct raw_binary *binary,
                        const struct raw_view *view, struct name_cache *names)
{
    if (!view->header.counter_count ||
        binary->claimed >= view->header.counter_count + view->header.bitmap_size)
        return NULL;
    const uint64_t fingerprint = raw_view_fingerprint(view);
    const struct correlation *const known = recall(correlator, fingerprint);
    if (known && known->error)
        return copy_error(known->error);
    if (known && known->table.probes.count)
        return add_probes(binary, &known->table);

    CLEANUP(correlation_free) struct correlation *found = calloc(1, sizeof(*found));
    TRY_ALLOC(found);
    const struct error *const error = found->error = search(correlator, binary, view, names, found);
    TRY(remember(correlator, fingerprint, &found));
    return copy_error(error);
}

struct error *correlator_note_losses(struct correlator *correlator, const struct raw_binary *binary)
{
    struct correlation *const known = recall(correlator, raw_view_fingerprint(&binary->view));
    HOLD_LOCK(&correlator->lock);
    if (!known || !known->loss.size)
        return NULL;
    struct unclaimed unclaimed = {0};
    TRY(find_unclaimed(binary, &unclaimed));
    if (unclaimed.ran) {
        buffer_span(&known->warnings, buffer_contents(&known->loss));
        known->loss.size = 0;
    }
    return buffer_check(&known->warnings);
}

static int compare_warnings(const void *a, const void *b)
{
    return span_compare(buffer_contents(&(*(struct correlation *const *)a)->warnings),
                        buffer_contents(&(*(struct correlation *const *)b)->warnings));
}

void correlator_finish(struct correlator *correlator, const struct warnings *warnings)
{
    map_destroy(&correlator->by_fingerprint);
    vector_sort(&correlator->correlations, compare_warnings);
    vector_for_each(correlation, &correlator->correlations) {
        const struct buffer *const kept = &(*correlation)->warnings;
        for (size_t at = 0; at < kept->size; at += strlen(kept->data + at) + 1)
            warning(warnings, "%s", kept->data + at);
        probe_table_destroy(&(*correlation)->table);
    }
}

void correlator_destroy(struct correlator *correlator)
{
    binary_set_destroy(&correlator->binaries);
    vector_for_each(correlation, &correlator->correlations)
        correlation_free(correlation);
    vector_destroy(&correlator->correlations);
    map_destroy(&correlator->by_fingerprint);
    vector_destroy(&correlator->counter_sizes);
}
