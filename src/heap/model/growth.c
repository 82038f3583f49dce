#include "heap/model/growth.h"

#include "base/number.h"

#include <stdbool.h>

enum {
    PARTS = 4,         /* of the rise, of which the last and two others must show it */
    STEP_DIVISOR = 10, /* a part shows it if it adds this share of the whole */
    LEAST_RISE = 1024, /* bytes */
    LEAST_MS = 100,
};

/* The first highest sample from `first` on. What follows is a plateau, or the shutdown. */
static size_t end_of_rise(const struct heap_series *series, size_t first)
{
    size_t end = first;
    for (size_t i = first; i < series->count; i++)
        if (series->bytes[i] > series->bytes[end])
            end = i;
    return end;
}

static struct heap_rise steady_rise(const struct heap_series *series, size_t first)
{
    const size_t end = end_of_rise(series, first);
    if (end == first)
        return (struct heap_rise){0};

    /* What is given back before the end is no growth, so only the floor under the series counts. */
    uint64_t floor[HEAP_SERIES_SAMPLES];
    floor[end] = series->bytes[end];
    for (size_t i = end; i--;)
        floor[i] = MIN(series->bytes[i], floor[i + 1]);
    size_t start = 0;
    while (floor[start + 1] == floor[0] && start + 1 < end)
        start++;
    const size_t length = end - start;
    const uint64_t rise = floor[end] - floor[start];
    const uint64_t ms = saturating_multiply(length, series->interval_ms);
    if (length < MAX((size_t)PARTS, series->count / 4) || rise < LEAST_RISE || ms < LEAST_MS)
        return (struct heap_rise){0};

    unsigned rising_parts = 0;
    bool rises = false;
    for (size_t part = 0; part < PARTS; part++) {
        const uint64_t step =
            floor[start + length * (part + 1) / PARTS] - floor[start + length * part / PARTS];
        rises = step >= rise / STEP_DIVISOR;
        rising_parts += rises;
    }
    if (!rises || rising_parts < PARTS - 1)
        return (struct heap_rise){0};
    return (struct heap_rise){start, end, MAX(saturating_multiply(rise, 1000) / ms, 1)};
}

struct heap_rise heap_series_rise(const struct heap_series *series, uint64_t lost_bytes)
{
    if (series->count <= PARTS)
        return (struct heap_rise){0};
    const struct heap_rise lasting = steady_rise(series, (series->count - 1) * 3 / 4);
    if (lasting.rate)
        return lasting;
    const struct heap_rise stopped = steady_rise(series, 0);
    const bool is_leak =
        lost_bytes > (series->bytes[stopped.end] - series->bytes[stopped.start]) / 2;
    return is_leak ? stopped : (struct heap_rise){0};
}
