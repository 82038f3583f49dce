#include "count/codec/raw_timeline.h"

struct first_call {
    uint64_t time;
    uint64_t name_md5;
};

struct error *raw_timeline_add(struct raw_timeline *timeline, const struct raw_binary *binary,
                               const struct raw_view *view)
{
    if (!(view->variant & VARIANT_TEMPORAL))
        return NULL;
    const uint64_t fingerprint = raw_view_fingerprint(view);
    size_t unused;
    if (map_find(&timeline->binaries, fingerprint, &unused))
        TRY(raw_timeline_end_trace(timeline));
    TRY_ALLOC(map_add(&timeline->binaries, fingerprint, 0));

    vector_for_each(function, &binary->profile.functions) {
        const size_t offset =
            (size_t)(function->counters - binary->counters) * raw_counter_size(view->variant) - 8;
        const uint64_t time = load_uint(view->counters.data + binary->counter_skew + offset, 8,
                                        view->layout.big_endian);
        /* A function that never ran has the initial bytes of counters or of coverage. */
        if (time != 0 && time != UINT64_MAX)
            TRY_ALLOC(vector_push(&timeline->calls, (struct first_call){time, function->name_md5}));
    }
    return NULL;
}

static int compare_calls(const void *left, const void *right)
{
    const struct first_call *const a = left, *const b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->name_md5, b->name_md5);
}

struct error *raw_timeline_end_trace(struct raw_timeline *timeline)
{
    map_destroy(&timeline->binaries);
    if (timeline->calls.count == 0)
        return NULL;
    const struct trace *const trace = trace_set_append(&timeline->traces, 1, timeline->calls.count);
    TRY_ALLOC(trace);
    vector_sort(&timeline->calls, compare_calls);
    for (size_t i = 0; i < trace->length; i++)
        trace->functions[i] = timeline->calls.items[i].name_md5;
    timeline->traces.seen++;
    timeline->calls.count = 0;
    return NULL;
}

void raw_timeline_destroy(struct raw_timeline *timeline)
{
    vector_destroy(&timeline->calls);
    map_destroy(&timeline->binaries);
    trace_set_destroy(&timeline->traces);
}
