/* Reports are mostly small numbers, so these write them straight into room that is reserved. */
#pragma once

#include <stdint.h>
#include <string.h>

enum {
    MOST_DIGITS = 20
};

/* Returns the end of the digits. */
static inline char *put_decimal(char *out, uint64_t value)
{
    if (value < 10) {
        *out = (char)('0' + value);
        return out + 1;
    }
    size_t count = 2;
    for (uint64_t limit = 100; count < MOST_DIGITS && value >= limit; limit *= 10)
        count++;
    char *at = out + count;
    do {
        *--at = (char)('0' + value % 10);
        value /= 10;
    } while (at != out);
    return out + count;
}

/* The same with one more character after it. */
static inline char *put_field(char *out, uint64_t value, char separator)
{
    out = put_decimal(out, value);
    *out = separator;
    return out + 1;
}

#define put_literal(out, literal) ((char *)mempcpy(out, "" literal, sizeof(literal) - 1))
