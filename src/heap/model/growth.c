#include "heap/model/growth.h"

#include "base/number.h"

#include <stdbool.h>

enum {
    PARTS = 4,         /* of the rise, of which the last and two others must show it */
    STEP_DIVISOR = 10, /* a part shows it if it adds this share of the whole */
    LEAST_RISE = 1024, /* bytes */
    LEAST_MS = 100,
};

/* The first highest sample in the last quarter. What follows is a plateau, or the shutdown. */
static size_t end_of_rise(const struct heap_series *series, size_t last_quarter)
{
    size_t end = last_quarter;
    for (size_t i = last_quarter; i < series->count; i++)
        if (series->bytes[i] > series->bytes[end])
            end = i;
    return end;
}

uint64_t heap_series_growth(const struct heap_series *series)
{
    if (series->count <= PARTS)
        return 0;
    const size_t last_quarter = (series->count - 1) * 3 / 4;
    const size_t end = end_of_rise(series, last_quarter);
    if (end == last_quarter)
        return 0;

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
        return 0;

    unsigned rising_parts = 0;
    bool rises = false;
    for (size_t part = 0; part < PARTS; part++) {
        const uint64_t step =
            floor[start + length * (part + 1) / PARTS] - floor[start + length * part / PARTS];
        rises = step >= rise / STEP_DIVISOR;
        rising_parts += rises;
    }
    return rises && rising_parts >= PARTS - 1 ? MAX(saturating_multiply(rise, 1000) / ms, 1) : 0;
}
