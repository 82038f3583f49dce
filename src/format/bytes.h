/* Numbers at any alignment and in either byte order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

static inline uint16_t load_u16(const void *bytes)
{
    uint16_t value;
    __builtin_memcpy(&value, bytes, sizeof(value));
    return value;
}

static inline uint32_t load_u32(const void *bytes)
{
    uint32_t value;
    __builtin_memcpy(&value, bytes, sizeof(value));
    return value;
}

static inline uint64_t load_u64(const void *bytes)
{
    uint64_t value;
    __builtin_memcpy(&value, bytes, sizeof(value));
    return value;
}

/* `width` is 1, 2, 4 or 8. Width 0 is a field that this version lacks, and reads as zero. */
static inline uint64_t load_uint(const void *bytes, size_t width, bool big_endian)
{
    switch (width) {
    case 8:
        return big_endian ? __builtin_bswap64(load_u64(bytes)) : load_u64(bytes);
    case 4:
        return big_endian ? __builtin_bswap32(load_u32(bytes)) : load_u32(bytes);
    case 2:
        return big_endian ? __builtin_bswap16(load_u16(bytes)) : load_u16(bytes);
    default:
        return width ? *(const uint8_t *)bytes : 0;
    }
}

static inline void store_u32(void *bytes, uint32_t value)
{
    __builtin_memcpy(bytes, &value, sizeof(value));
}

static inline void store_u64(void *bytes, uint64_t value)
{
    __builtin_memcpy(bytes, &value, sizeof(value));
}
