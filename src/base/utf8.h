#pragma once

#include <stddef.h>

/* The length of the well-formed UTF-8 sequence that starts with a byte above 0x7f, or 0. */
static inline size_t utf8_sequence_length(const unsigned char *bytes, size_t size)
{
    const unsigned lead = bytes[0];
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || length > size)
        return 0;
    /* The second byte rules out overlong forms, surrogates and what lies past U+10FFFF. */
    const unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return bytes[1] >= low && bytes[1] <= high ? length : 0;
}
