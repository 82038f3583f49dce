#include "jobs/run/image_functions.h"

#include "count/ops/correlate.h"

static int by_offset(const void *a, const void *b)
{
    const struct image_function *const left = a, *const right = b;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

static struct error *list_correlated(struct image_functions *functions, const struct raw_view *view,
                                     const char *path)
{
    AUTO(name_cache) names = {0};
    AUTO(raw_binary) binary = {0};
    AUTO(correlator) correlator = {.kinds = {.debug_info = true, .sections = true}};
    TRY(raw_binary_decode(&binary, view, &names));
    TRY(binary_set_add(&correlator.binaries, path, &(struct warnings){0}));
    TRY(correlate(&correlator, &binary, view, &names));
    const size_t counter_size = raw_counter_size(view->variant);
    const size_t timestamp = raw_timestamp_slots(view);
    vector_for_each(function, &binary.profile.functions) {
        const size_t first = (size_t)(function->counters - binary.counters) - timestamp;
        const struct image_function found = {first * counter_size,
                                             (function->counter_count + timestamp) * counter_size,
                                             function->name_md5, false};
        TRY_ALLOC(vector_push(functions, found));
    }
    return NULL;
}

static struct error *list_records(struct image_functions *functions, const struct raw_view *view)
{
    for (size_t at = 0; at < view->records.size; at += view->layout.record_size) {
        const struct raw_function record = raw_record_decode(view, at, true);
        struct image_function function = {
            record.counter_offset, (size_t)record.counter_count * raw_counter_size(view->variant),
            record.symbol.md5, false};
        if (function.offset > view->counters.size ||
            function.size > view->counters.size - function.offset)
            return error_new(ERROR_MALFORMED, "a function has its counters outside their section");
        for (size_t kind = 0; kind < VALUE_KIND_COUNT; kind++)
            function.has_sites |= record.site_counts[kind] > 0;
        TRY_ALLOC(vector_push(functions, function));
    }
    return NULL;
}

struct error *image_functions_load(struct image_functions *functions, const struct raw_view *view,
                                   const char *path)
{
    if (view->records.size > 0) {
        TRY(list_records(functions, view));
    } else {
        struct error *const unknown = list_correlated(functions, view, path);
        if (unknown || functions->count == 0) {
            functions->count = 0;
            error_free(unknown);
            TRY_ALLOC(vector_push(functions, (struct image_function){.size = view->counters.size}));
        }
    }
    qsort(functions->items, functions->count, sizeof(*functions->items), by_offset);
    return NULL;
}
