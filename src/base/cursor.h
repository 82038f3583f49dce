/*
 * The bounds-checked way through binary input. A read past the end gives zeros and marks the
 * cursor as failed, and so do all later reads. So a reader takes a whole structure, and then asks
 * once:
 *
 *     header.size = cursor_u64(&in);
 *     header.count = cursor_u64(&in);
 *     TRY(cursor_check(&in, "the header"));
 *
 * Check before a count from the input sizes an allocation or a loop: cursor_take_array() and
 * cursor_require() prove that the input really holds that many items.
 */
#pragma once

#include "base/error.h"
#include "base/number.h"
#include "base/span.h"
#include "format/bytes.h"

struct cursor {
    struct span input;
    size_t offset;
    bool big_endian;
    bool is_part;    /* the input is a stated part of a file, so overrunning it is no truncation */
    uint64_t needed; /* the size that the first failed read needed; 0 while all is well */
};

static inline struct cursor cursor_of(struct span file)
{
    return (struct cursor){.input = file};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->input.size - cursor->offset;
}

/* Fails the cursor unless `count` items of `size` bytes are left. It does not move past them. */
static inline bool cursor_require(struct cursor *cursor, uint64_t count, uint64_t size)
{
    const uint64_t total = saturating_multiply(count, size);
    if (__builtin_expect(total > cursor_left(cursor), 0)) {
        if (!cursor->needed)
            cursor->needed = saturating_add(cursor->offset, total);
        cursor->offset = cursor->input.size;
    }
    return !cursor->needed;
}

/* Empty once the cursor has failed. */
static inline struct span cursor_take_array(struct cursor *cursor, uint64_t count, uint64_t size)
{
    if (!cursor_require(cursor, count, size))
        return (struct span){"", 0};
    const struct span taken = span_slice(cursor->input, cursor->offset, count * size);
    cursor->offset += taken.size;
    return taken;
}

static inline struct span cursor_take(struct cursor *cursor, uint64_t size)
{
    return cursor_take_array(cursor, size, 1);
}

/* An unsigned number of 1, 2, 4 or 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t width)
{
    const struct span bytes = cursor_take(cursor, width);
    return bytes.size ? load_uint(bytes.data, width, cursor->big_endian) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

uint64_t cursor_long_uleb128(struct cursor *cursor);

/* A number beyond 64 bits reads as UINT64_MAX. */
static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
    /* Most numbers are short. A failed cursor has nothing left. */
    if (cursor_left(cursor) < 3)
        return cursor_long_uleb128(cursor);
    const uint8_t *const bytes = (const uint8_t *)cursor->input.data + cursor->offset;
    uint64_t value = 0;
    for (size_t i = 0; i < 3; i++) {
        value |= (uint64_t)(bytes[i] & 0x7f) << 7 * i;
        if (bytes[i] < 0x80) {
            cursor->offset += i + 1;
            return value;
        }
    }
    return cursor_long_uleb128(cursor);
}

/* Moves to an offset from the start of the input, which may be its very end. */
void cursor_seek(struct cursor *cursor, uint64_t offset);

/* Takes the next `size` bytes as a cursor of their own, which still reports file offsets. */
static inline struct cursor cursor_take_part(struct cursor *cursor, uint64_t size)
{
    /* Field by field: copying the struct whole would stall on the offset that was just stored. */
    const size_t start = cursor->offset;
    const size_t end = start + cursor_take(cursor, size).size;
    return (struct cursor){.input = {cursor->input.data, end},
                           .offset = start,
                           .big_endian = cursor->big_endian,
                           .is_part = true,
                           .needed = cursor->needed};
}

MUST_CHECK NEVER_NULL struct error *cursor_failure(const struct cursor *cursor, const char *what);

/* `what` names the structure just read, with its article: "the header". */
MUST_CHECK static inline struct error *cursor_check(const struct cursor *cursor, const char *what)
{
    return cursor->needed ? cursor_failure(cursor, what) : NULL;
}

/* Reads "malformed at byte N: <format>". */
MUST_CHECK NEVER_NULL struct error *malformed_at(size_t offset, const char *format, ...)
    PRINTF_LIKE(2, 3);
