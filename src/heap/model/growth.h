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

/* In bytes per second, and at least 1 if the series keeps rising; or else 0. */
uint64_t heap_series_growth(const struct heap_series *series);
