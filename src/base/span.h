/* A run of bytes or text that lives elsewhere. It need not end in a NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    size_t size;
};

#define SPAN(literal) ((struct span){"" literal, sizeof(literal) - 1})

/* The arguments for a "%.*s" in a message, cut to a length that a person would read. */
#define SPAN_ARGS(span) (int)((span).size < 1000 ? (span).size : 1000), (span).data

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

/* The caller has checked that the slice lies within `span`. */
static inline struct span span_slice(struct span span, size_t offset, size_t size)
{
    return (struct span){span.data + offset, size};
}

static inline struct span span_from(struct span span, size_t offset)
{
    return span_slice(span, offset, span.size - offset);
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_starts_with(struct span span, struct span prefix)
{
    return span.size >= prefix.size && span_equal((struct span){span.data, prefix.size}, prefix);
}

/* Orders by unsigned bytes, a prefix first. */
int span_compare(struct span a, struct span b);

bool span_contains(struct span span, struct span part);
bool span_equal_ignoring_case(struct span span, const char *text);

/* Drops ASCII white space at both ends. */
struct span span_trim(struct span span);

/*
 * Moves what stands before the first `separator` from `rest` to `head`, and drops the separator.
 * Without one it moves everything and returns false.
 */
bool span_cut(struct span *rest, char separator, struct span *head);

/*
 * Parses all of `span` as a number that fits in 64 bits. Base 0 is LLVM's: 0x, 0b, 0o or a
 * leading 0 choose another base than ten.
 */
bool span_to_u64(struct span span, unsigned base, uint64_t *value);
