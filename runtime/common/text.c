/* Bounded strings and one-line messages. */
#include "common/text.h"

#include "common/files.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MESSAGE_CAPACITY = 1024
};

struct pmrt_text pmrt_text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct pmrt_text){.data = buffer, .capacity = capacity};
}

void pmrt_vappend(struct pmrt_text *text, const char *format, va_list arguments)
{
    const size_t room = text->capacity - text->length;
    const int wanted = vsnprintf(text->data + text->length, room, format, arguments);
    if (wanted >= 0 && (size_t)wanted < room) {
        text->length += (size_t)wanted;
        return;
    }
    text->length = text->capacity - 1;
    text->data[text->length] = '\0';
    text->overflowed = true;
}

void pmrt_append(struct pmrt_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pmrt_vappend(text, format, arguments);
    va_end(arguments);
}

void pmrt_append_bytes(struct pmrt_text *text, const char *bytes, size_t size)
{
    const size_t room = text->capacity - text->length - 1;
    text->overflowed |= size > room;
    size = size > room ? room : size;
    memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->data[text->length] = '\0';
}

void pmrt_append_number(struct pmrt_text *text, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    pmrt_append_bytes(text, digits + first, sizeof digits - first);
}

uint64_t pmrt_parse_decimal(const char *text)
{
    uint64_t number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        number = number * 10 + (uint64_t)(*text - '0');
    return number;
}

void pmrt_message(const char *prefix, const char *format, ...)
{
    const struct pmrt_saved_state saved = pmrt_block_signals();
    char buffer[MESSAGE_CAPACITY];
    struct pmrt_text line = pmrt_text_in(buffer, sizeof buffer);
    pmrt_append(&line, "%s: ", prefix);

    va_list arguments;
    va_start(arguments, format);
    pmrt_vappend(&line, format, arguments);
    va_end(arguments);

    buffer[line.length] = '\n';
    pmrt_write(STDERR_FILENO, buffer, line.length + 1);
    pmrt_restore_state(saved);
}
