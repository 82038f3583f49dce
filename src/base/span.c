#include "base/span.h"

#include "base/number.h"

#include <strings.h>

int span_compare(struct span a, struct span b)
{
    const size_t common = MIN(a.size, b.size);
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

bool span_contains(struct span span, struct span part)
{
    return part.size == 0 || (span.size && memmem(span.data, span.size, part.data, part.size));
}

bool span_equal_ignoring_case(struct span span, const char *text)
{
    return span.size == strlen(text) && (!span.size || !strncasecmp(span.data, text, span.size));
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct span span_trim(struct span span)
{
    while (span.size && is_space(span.data[span.size - 1]))
        span.size--;
    while (span.size && is_space(span.data[0]))
        span = span_from(span, 1);
    return span;
}

bool span_cut(struct span *rest, char separator, struct span *head)
{
    const char *const found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    if (!found) {
        *head = *rest;
        rest->size = 0;
        return false;
    }
    *head = span_slice(*rest, 0, (size_t)(found - rest->data));
    *rest = span_from(*rest, head->size + 1);
    return true;
}

static unsigned take_base_prefix(struct span *number)
{
    if (number->size < 2 || number->data[0] != '0')
        return 10;
    const int letter = number->data[1] | 0x20;
    if (letter != 'x' && letter != 'b' && letter != 'o')
        return 8;
    *number = span_from(*number, 2);
    return letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    const int letter = c | 0x20;
    return letter >= 'a' && letter <= 'f' ? (unsigned)(letter - 'a' + 10) : 16;
}

bool span_to_u64(struct span span, unsigned base, uint64_t *value)
{
    if (base == 0)
        base = take_base_prefix(&span);
    uint64_t result = 0;
    for (size_t i = 0; i < span.size; i++) {
        const unsigned digit = digit_value(span.data[i]);
        if (digit >= base || __builtin_mul_overflow(result, base, &result) ||
            __builtin_add_overflow(result, digit, &result))
            return false;
    }
    *value = result;
    return span.size > 0;
}
