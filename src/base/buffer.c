#include "base/buffer.h"

#include "base/number.h"
#include "base/vector.h"

#include <stdarg.h>
#include <stdio.h>

bool buffer_reserve(struct buffer *buffer, size_t more)
{
    /* The spare byte takes the NUL that vsnprintf() writes. */
    const size_t wanted = saturating_add(buffer->size + 1, more);
    if (!buffer->failed && wanted > buffer->capacity)
        buffer->data = vector_grow(buffer->data, &buffer->capacity, MAX(wanted, 256), 1);
    if (wanted > buffer->capacity) {
        buffer->failed = true;
        buffer->capacity = buffer->size;
    }
    return !buffer->failed;
}

void buffer_repeat(struct buffer *buffer, char c, size_t count)
{
    char *const room = buffer_extend(buffer, count);
    if (room)
        memset(room, c, count);
}

void buffer_align(struct buffer *buffer, size_t alignment)
{
    buffer_zeros(buffer, align_up(buffer->size, alignment) - buffer->size);
}

void buffer_decimal(struct buffer *buffer, uint64_t value)
{
    char digits[20];
    size_t first = sizeof(digits);
    do {
        digits[--first] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_bytes(buffer, digits + first, sizeof(digits) - first);
}

void buffer_hex(struct buffer *buffer, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(buffer, "%02x", (unsigned char)bytes.data[i]);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t length = 128; buffer_reserve(buffer, length);) {
        const size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        length = (size_t)vsnprintf(buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);
        if (length < room) {
            buffer->size += length;
            return;
        }
    }
}

void buffer_destroy(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
