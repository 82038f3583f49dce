/* Sizes and times for people, to three digits: `in_bytes(n).text`, within one expression. */
#pragma once

#include <stdint.h>

struct quantity {
    char text[32];
};

/* "512 B", "1.50 KiB", "48.0 MiB" */
struct quantity in_bytes(uint64_t bytes);

/* "under 1 ms", "12 ms", "3.2 s". It rounds down, so a time that misses a threshold looks so. */
struct quantity in_time(double milliseconds);
