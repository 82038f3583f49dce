/*
 * The raw count profile, as an instrumented program writes it: a header, then a dump of the
 * program's own sections, in its word size and byte order.
 *
 *     header | binary ids | records | counters | bitmap | uniform counters | names |
 *     vtables | vtable names | value data
 *
 * Each structure is one list of fields, with the versions that have them. raw_layout_resolve()
 * turns the lists into offsets for one version; the runtime, which is built for a single version,
 * can expand the same lists at compile time.
 */
#pragma once

#include "format/bytes.h"
#include "format/counts.h"

#define RAW_MAGIC_64 UINT64_C(0xff6c70726f667281)
#define RAW_MAGIC_32 UINT64_C(0xff6c70726f665281)

#define RAW_VERSION_FIRST 4
#define RAW_VERSION_LAST 11

/* From here on, a record locates its counters relative to itself. */
#define RAW_VERSION_RELATIVE 8

/* A width: that of a pointer in the profiled program. */
#define RAW_POINTER 0

/* FIELD(name, width, first version, last version), in file order and naturally aligned. */
/* clang-format off */
#define RAW_HEADER_FIELDS(FIELD)                              \
    FIELD(magic,                   8,  4, RAW_VERSION_LAST)   \
    FIELD(version,                 8,  4, RAW_VERSION_LAST)   \
    FIELD(binary_ids_size,         8,  7, RAW_VERSION_LAST)   \
    FIELD(record_count,            8,  4, RAW_VERSION_LAST)   \
    FIELD(padding_before_counters, 8,  5, RAW_VERSION_LAST)   \
    FIELD(counter_count,           8,  4, RAW_VERSION_LAST)   \
    FIELD(padding_after_counters,  8,  5, RAW_VERSION_LAST)   \
    FIELD(bitmap_size,             8,  9, RAW_VERSION_LAST)   \
    FIELD(padding_after_bitmap,    8,  9, RAW_VERSION_LAST)   \
    FIELD(uniform_count,           8, 11, RAW_VERSION_LAST)   \
    FIELD(padding_after_uniform,   8, 11, RAW_VERSION_LAST)   \
    FIELD(uniform_delta,           8, 11, RAW_VERSION_LAST)   \
    FIELD(names_size,              8,  4, RAW_VERSION_LAST)   \
    FIELD(counters_delta,          8,  4, RAW_VERSION_LAST)   \
    FIELD(bitmap_delta,            8,  9, RAW_VERSION_LAST)   \
    FIELD(names_delta,             8,  4, RAW_VERSION_LAST)   \
    FIELD(vtable_count,            8, 10, RAW_VERSION_LAST)   \
    FIELD(vtable_names_size,       8, 10, RAW_VERSION_LAST)   \
    FIELD(last_value_kind,         8,  4, RAW_VERSION_LAST)   \
    FIELD(late_binary_ids_size,    8,  6, 6)

#define RAW_RECORD_FIELDS(FIELD)                              \
    FIELD(name_md5,      8,            4, RAW_VERSION_LAST)   \
    FIELD(hash,          8,            4, RAW_VERSION_LAST)   \
    FIELD(counters,      RAW_POINTER,  4, RAW_VERSION_LAST)   \
    FIELD(uniform,       RAW_POINTER, 11, RAW_VERSION_LAST)   \
    FIELD(bitmap,        RAW_POINTER,  9, RAW_VERSION_LAST)   \
    FIELD(function,      RAW_POINTER,  4, RAW_VERSION_LAST)   \
    FIELD(values,        RAW_POINTER,  4, RAW_VERSION_LAST)   \
    FIELD(counter_count, 4,            4, RAW_VERSION_LAST)   \
    FIELD(call_sites,    2,            4, RAW_VERSION_LAST)   \
    FIELD(memop_sites,   2,            4, RAW_VERSION_LAST)   \
    FIELD(vtable_sites,  2,           10, RAW_VERSION_LAST)   \
    FIELD(wave_size,     2,           11, RAW_VERSION_LAST)   \
    FIELD(bitmap_size,   4,            9, RAW_VERSION_LAST)

#define RAW_VTABLE_FIELDS(FIELD)                              \
    FIELD(name_md5, 8,           10, RAW_VERSION_LAST)        \
    FIELD(address,  RAW_POINTER, 10, RAW_VERSION_LAST)        \
    FIELD(size,     4,           10, RAW_VERSION_LAST)
/* clang-format on */

/* Where a field lies in its structure. Width 0 means that this version lacks it. */
struct raw_field {
    uint8_t offset;
    uint8_t width;
};

#define RAW_DECLARE_PLACE(name, ...) struct raw_field name;
#define RAW_DECLARE_VALUE(name, ...) uint64_t name;

struct raw_layout {
    unsigned version;
    unsigned pointer_size;
    bool big_endian;
    unsigned header_size, record_size, vtable_size;
    struct {
        RAW_HEADER_FIELDS(RAW_DECLARE_PLACE)
    } header;
    struct {
        RAW_RECORD_FIELDS(RAW_DECLARE_PLACE)
    } record;
    struct {
        RAW_VTABLE_FIELDS(RAW_DECLARE_PLACE)
    } vtable;
};

/* The header of any version. Fields that the version lacks are zero. */
struct raw_header {
    RAW_HEADER_FIELDS(RAW_DECLARE_VALUE)
};

struct raw_extent {
    uint64_t offset; /* from the start of the header */
    uint64_t size;
};

/* Sums that overflow stay at UINT64_MAX, so comparing `values` with the file's size checks all. */
struct raw_sections {
    struct raw_extent binary_ids, records, counters, bitmap, uniform, names, vtables, vtable_names;
    uint64_t values; /* where the value data starts; only walking it finds its end */
};

enum raw_addressing {
    RAW_ADDRESSES_ABSOLUTE,
    RAW_ADDRESSES_RELATIVE,
    RAW_ADDRESSES_EITHER, /* LLVM 13 and the pre-releases of 14 both called theirs version 7 */
};

/* Recognises the first 8 bytes of a profile. */
bool raw_magic_decode(const void *bytes, unsigned *pointer_size, bool *big_endian);

/* Returns false for a version that the tables do not cover. */
bool raw_layout_resolve(struct raw_layout *layout, uint64_t version, unsigned pointer_size,
                        bool big_endian);

enum raw_addressing raw_layout_addressing(const struct raw_layout *layout);

static inline uint64_t raw_load(const struct raw_layout *layout, const void *structure,
                                struct raw_field field)
{
    return load_uint((const char *)structure + field.offset, field.width, layout->big_endian);
}

/* Both take `layout->header_size` bytes. Encoding is little-endian only. */
void raw_header_decode(struct raw_header *header, const struct raw_layout *layout,
                       const void *bytes);
void raw_header_encode(const struct raw_header *header, const struct raw_layout *layout,
                       void *bytes);

static inline unsigned raw_counter_size(uint64_t version_word)
{
    return version_word & VARIANT_BYTE_COVERAGE ? 1 : 8;
}

void raw_sections_locate(struct raw_sections *sections, const struct raw_header *header,
                         const struct raw_layout *layout);
