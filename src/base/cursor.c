#include "base/cursor.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

uint64_t cursor_long_uleb128(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift = MIN(shift + 7, 64)) {
        const uint8_t byte = cursor_u8(cursor);
        const uint64_t bits = byte & 0x7f;
        if (shift < 64 && (bits << shift >> shift) == bits)
            value |= bits << shift;
        else if (bits)
            value = UINT64_MAX;
        if (!(byte & 0x80))
            return cursor->needed ? 0 : value;
    }
}

void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (cursor->needed)
        return;
    cursor->offset = 0;
    cursor_take(cursor, offset);
}

struct error *cursor_failure(const struct cursor *cursor, const char *what)
{
    /* No file was ever this long, so it is the size that is wrong. */
    if (cursor->needed >> 48)
        return error_new(ERROR_MALFORMED, "malformed: an impossible size or offset in %s", what);
    if (cursor->is_part)
        return malformed_at(cursor->input.size,
                            "the section ends here, but needs to reach byte %" PRIu64 " for %s",
                            cursor->needed, what);
    return error_new(ERROR_TRUNCATED,
                     "truncated: the file has %zu byte%s, but needs %" PRIu64 " for %s",
                     cursor->input.size, plural(cursor->input.size), cursor->needed, what);
}

struct error *malformed_at(size_t offset, const char *format, ...)
{
    char cause[1280];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    return error_new(ERROR_MALFORMED, "malformed at byte %zu: %s", offset, cause);
}
