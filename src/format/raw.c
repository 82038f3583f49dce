#include "format/raw.h"

bool raw_magic_decode(const void *bytes, unsigned *pointer_size, bool *big_endian)
{
    *big_endian = *(const uint8_t *)bytes == 0xff;
    const uint64_t magic = load_uint(bytes, 8, *big_endian);
    *pointer_size = magic == RAW_MAGIC_32 ? 4 : 8;
    return magic == RAW_MAGIC_32 || magic == RAW_MAGIC_64;
}

static unsigned round_up(unsigned size, unsigned alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* Appends a field to a structure that has `*size` bytes so far. */
static struct raw_field place(const struct raw_layout *layout, unsigned *size, unsigned width,
                              unsigned first, unsigned last)
{
    if (layout->version < first || layout->version > last)
        return (struct raw_field){0};
    if (width == RAW_POINTER)
        width = layout->pointer_size;
    *size = round_up(*size, width) + width;
    return (struct raw_field){(uint8_t)(*size - width), (uint8_t)width};
}

bool raw_layout_resolve(struct raw_layout *layout, uint64_t version, unsigned pointer_size,
                        bool big_endian)
{
    if (version < RAW_VERSION_FIRST || version > RAW_VERSION_LAST)
        return false;
    layout->version = (unsigned)version;
    layout->pointer_size = pointer_size;
    layout->big_endian = big_endian;
    layout->header_size = layout->record_size = layout->vtable_size = 0;
#define IN_HEADER(name, ...) layout->header.name = place(layout, &layout->header_size, __VA_ARGS__);
#define IN_RECORD(name, ...) layout->record.name = place(layout, &layout->record_size, __VA_ARGS__);
#define IN_VTABLE(name, ...) layout->vtable.name = place(layout, &layout->vtable_size, __VA_ARGS__);
    RAW_HEADER_FIELDS(IN_HEADER)
    RAW_RECORD_FIELDS(IN_RECORD)
    RAW_VTABLE_FIELDS(IN_VTABLE)
    layout->record_size = round_up(layout->record_size, 8);
    layout->vtable_size = round_up(layout->vtable_size, 8);
    return true;
}

enum raw_addressing raw_layout_addressing(const struct raw_layout *layout)
{
    if (layout->version >= RAW_VERSION_RELATIVE)
        return RAW_ADDRESSES_RELATIVE;
    return layout->version == 7 ? RAW_ADDRESSES_EITHER : RAW_ADDRESSES_ABSOLUTE;
}

void raw_header_decode(struct raw_header *header, const struct raw_layout *layout,
                       const void *bytes)
{
#define DECODE(name, ...) header->name = raw_load(layout, bytes, layout->header.name);
    RAW_HEADER_FIELDS(DECODE)
}

static void store_header_field(char *bytes, struct raw_field field, uint64_t value)
{
    if (field.width)
        store_u64(bytes + field.offset, value);
}

void raw_header_encode(const struct raw_header *header, const struct raw_layout *layout,
                       void *bytes)
{
#define ENCODE(name, ...) store_header_field(bytes, layout->header.name, header->name);
    RAW_HEADER_FIELDS(ENCODE)
}

/* Moves `*end` past `count` items and the padding behind them. */
static struct raw_extent append(uint64_t *end, uint64_t count, uint64_t item_size, uint64_t padding)
{
    bool saturated = false;
    const struct raw_extent extent = {*end, count_add(0, count, item_size, UINT64_MAX, &saturated)};
    *end = count_add(*end, extent.size, 1, UINT64_MAX, &saturated);
    *end = count_add(*end, padding, 1, UINT64_MAX, &saturated);
    return extent;
}

void raw_sections_locate(struct raw_sections *sections, const struct raw_header *header,
                         const struct raw_layout *layout)
{
    uint64_t end = layout->header_size;
    sections->binary_ids =
        append(&end, header->binary_ids_size | header->late_binary_ids_size, 1, 0);
    sections->records =
        append(&end, header->record_count, layout->record_size, header->padding_before_counters);
    sections->counters = append(&end, header->counter_count, raw_counter_size(header->version),
                                header->padding_after_counters);
    sections->bitmap = append(&end, header->bitmap_size, 1, header->padding_after_bitmap);
    sections->uniform = append(&end, header->uniform_count, 8, header->padding_after_uniform);
    sections->names = append(&end, header->names_size, 1, -header->names_size % 8);
    sections->vtables = append(&end, header->vtable_count, layout->vtable_size, 0);
    sections->vtable_names =
        append(&end, header->vtable_names_size, 1, -header->vtable_names_size % 8);
    sections->values = end;
}
