/*
 * Tells memory that keeps growing from memory that is merely large. A cache that fills and then
 * stays, a table that is loaded once and a buffer that comes and goes do not grow.
 */
#pragma once

#include "format/heap_extension.h"

#include <stddef.h>

/* What a context held at evenly spaced moments of its process's life. */
struct heap_series {
    uint64_t interval_ms;
    size_t count;
    uint64_t bytes[HEAP_SERIES_SAMPLES];
};

struct heap_rise {
    size_t start, end; /* samples */
    uint64_t rate; /* in bytes per second, and at least 1 if the series keeps rising; or else 0 */
};

/* A rise that has stopped counts only if most of it is among the `lost_bytes`. */
struct heap_rise heap_series_rise(const struct heap_series *series, uint64_t lost_bytes);
