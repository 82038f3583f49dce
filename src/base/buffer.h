/*
 * Output built in memory, binary or text. A zeroed buffer is empty. Once memory runs out it drops
 * whatever follows, so a writer appends freely and ends with buffer_check().
 */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "format/bytes.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Makes room for `more` bytes. */
bool buffer_reserve(struct buffer *buffer, size_t more);

/* Appends `size` bytes for the caller to fill. NULL if the buffer has failed. */
static inline char *buffer_extend(struct buffer *buffer, size_t size)
{
    if (size >= buffer->capacity - buffer->size && !buffer_reserve(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_bytes(struct buffer *buffer, const void *data, size_t size)
{
    char *const room = buffer_extend(buffer, size);
    if (room && size)
        memcpy(room, data, size);
}

static inline void buffer_span(struct buffer *buffer, struct span span)
{
    buffer_bytes(buffer, span.data, span.size);
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_span(buffer, span_of(text));
}

static inline void buffer_char(struct buffer *buffer, char c)
{
    buffer_bytes(buffer, &c, 1);
}

/* Little-endian, in 1, 2, 4 or 8 bytes. */
static inline void buffer_uint(struct buffer *buffer, uint64_t value, size_t width)
{
    buffer_bytes(buffer, &value, width);
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value)
{
    buffer_uint(buffer, value, 8);
}

/* Fills in a number that was appended as a placeholder at `offset`. */
static inline void buffer_patch_u64(struct buffer *buffer, size_t offset, uint64_t value)
{
    if (!buffer->failed)
        store_u64(buffer->data + offset, value);
}

static inline void buffer_uleb128(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_uint(buffer, value | 0x80, 1);
    buffer_uint(buffer, value, 1);
}

void buffer_repeat(struct buffer *buffer, char c, size_t count);

static inline void buffer_zeros(struct buffer *buffer, size_t count)
{
    buffer_repeat(buffer, 0, count);
}

/* Pads with zeros up to a multiple of `alignment`. */
void buffer_align(struct buffer *buffer, size_t alignment);

/* Many times faster than buffer_printf(). */
void buffer_decimal(struct buffer *buffer, uint64_t value);

/* Two lower-case digits for each byte. */
void buffer_hex(struct buffer *buffer, struct span bytes);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

static inline struct span buffer_contents(const struct buffer *buffer)
{
    return (struct span){buffer->data ? buffer->data : "", buffer->size};
}

MUST_CHECK static inline struct error *buffer_check(const struct buffer *buffer)
{
    return buffer->failed ? &error_no_memory : NULL;
}

void buffer_destroy(struct buffer *buffer);
