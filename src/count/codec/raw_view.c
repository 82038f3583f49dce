#include "count/codec/raw_view.h"

#include "base/hash.h"
#include "base/simd.h"
#include "count/codec/address_map.h"

#include <inttypes.h>

enum {
    RECORDS_AT_ONCE = 128 /* two sets of these fit in the first-level cache */
};

static struct error *resolve_layout(struct cursor in, struct raw_view *view)
{
    const size_t offset = in.offset;
    const struct span magic = cursor_take(&in, 8);
    TRY(cursor_check(&in, "the header"));
    unsigned pointer_size;
    if (!raw_magic_decode(magic.data, &pointer_size, &in.big_endian))
        return malformed_at(offset, "what follows the last profile is not another");
    const uint64_t word = cursor_u64(&in);
    TRY(cursor_check(&in, "the header"));
    view->variant = word & VARIANT_MASK;
    if (!raw_layout_resolve(&view->layout, word & ~VARIANT_MASK, pointer_size, in.big_endian))
        return error_note(error_new(ERROR_UNSUPPORTED,
                                    "raw profile version %" PRIu64 " is not one of %d to %d",
                                    word & ~VARIANT_MASK, RAW_VERSION_FIRST, RAW_VERSION_LAST),
                          "use the llvm-profdata of the compiler that built the program");
    if (view->variant & ~VARIANT_KNOWN)
        return error_new(ERROR_UNSUPPORTED, "unknown kind of instrumentation: flags %#" PRIx64,
                         view->variant & ~VARIANT_KNOWN);
    return NULL;
}

/* Names the first section that the file cuts short, and the size that all of them need. */
static struct error *explain_truncation(struct cursor in, const struct raw_sections *sections)
{
    const struct {
        struct raw_extent extent;
        const char *name;
    } parts[] = {
        {sections->binary_ids, "binary ids"},
        {sections->records, "function records"},
        {sections->counters, "counters"},
        {sections->bitmap, "MC/DC bitmaps"},
        {sections->names, "names"},
        {sections->vtables, "vtables"},
        {sections->vtable_names, "vtable names"},
    };
    const uint64_t needed = saturating_add(in.offset, sections->values);
    if (needed >> 48)
        return malformed_at(in.offset, "the header gives impossible section sizes");
    size_t cut = 0;
    while (cut < ARRAY_SIZE(parts) &&
           (!parts[cut].extent.size ||
            parts[cut].extent.offset + parts[cut].extent.size <= cursor_left(&in)))
        cut++;
    return error_new(
        ERROR_TRUNCATED, "truncated in the %s: the file has %zu bytes, but needs %" PRIu64,
        cut < ARRAY_SIZE(parts) ? parts[cut].name : "last padding", in.input.size, needed);
}

static struct span section_at(const struct cursor *in, struct raw_extent extent)
{
    return span_slice(in->input, in->offset + extent.offset, extent.size);
}

/* On Windows the section opens with a marker byte, so the counters start up to 7 bytes into it. */
static void skip_counter_marker(struct raw_view *view)
{
    struct raw_header *const header = &view->header;
    if (header->record_count == 0 || header->counter_count == 0)
        return;
    const uint64_t first =
        raw_load(&view->layout, view->records.data, view->layout.record.counters);
    const unsigned size = raw_counter_size(view->variant);
    const uint64_t skipped = (first - header->counters_delta) % size;
    if (skipped == 0)
        return;
    header->counters_delta += skipped;
    header->counter_count--;
    view->counters = span_slice(view->counters, skipped, header->counter_count * size);
}

struct error *raw_view_take(struct cursor *in, struct raw_view *view)
{
    TRY(resolve_layout(*in, view));
    in->big_endian = view->layout.big_endian;
    cursor_require(in, view->layout.header_size, 1);
    TRY(cursor_check(in, "the header"));
    raw_header_decode(&view->header, &view->layout, in->input.data + in->offset);

    struct raw_sections sections;
    raw_sections_locate(&sections, &view->header, &view->layout);
    if (sections.values > cursor_left(in))
        return explain_truncation(*in, &sections);
    view->file = in->input;
    view->has_slide = false;
    view->binary_ids = section_at(in, sections.binary_ids);
    view->records = section_at(in, sections.records);
    view->counters = section_at(in, sections.counters);
    view->bitmap = section_at(in, sections.bitmap);
    view->names = section_at(in, sections.names);
    view->vtables = section_at(in, sections.vtables);
    view->vtable_names = section_at(in, sections.vtable_names);
    skip_counter_marker(view);
    cursor_take(in, sections.values);
    return NULL;
}

bool raw_skip_padding(struct cursor *in)
{
    while (cursor_left(in) && in->input.data[in->offset] == 0)
        in->offset++;
    return cursor_left(in) > 0;
}

struct cursor raw_view_cursor(const struct raw_view *view, struct span section)
{
    struct cursor in = {.input = view->file,
                        .offset = (size_t)(section.data - view->file.data),
                        .big_endian = view->layout.big_endian};
    return cursor_take_part(&in, section.size);
}

/* The header, less its load addresses and its padding, which depends on how the file is written. */
static struct raw_header lasting_header(const struct raw_view *view)
{
    struct raw_header header = view->header;
    header.padding_before_counters = header.padding_after_counters = 0;
    header.padding_after_bitmap = header.padding_after_uniform = 0;
    header.names_delta = 0;
    if (header.record_count == 0 || raw_layout_addressing(&view->layout) != RAW_ADDRESSES_RELATIVE)
        header.counters_delta = 0;
    if (header.record_count == 0 || header.bitmap_size == 0)
        header.bitmap_delta = 0;
    return header;
}

uint64_t raw_view_fingerprint(const struct raw_view *view)
{
    const struct raw_header header = lasting_header(view);
    const uint64_t names = hash_bytes(view->names.data, MIN(view->names.size, 1024));
    return hash_pair(hash_pair(hash_bytes(&header, sizeof(header)), names),
                     hash_span(view->binary_ids));
}

static void unmask(uint8_t *mask, struct raw_field field)
{
    memset(mask + field.offset, 0, field.width);
}

/* Before records pointed at their counters relatively, those pointers moved with ASLR too. */
static bool counters_moved_alike(const struct raw_view *a, const struct raw_view *b)
{
    const struct raw_layout *const layout = &a->layout;
    const uint64_t moved = b->header.counters_delta - a->header.counters_delta;
    for (size_t at = 0; at < a->records.size; at += layout->record_size)
        if (raw_load(layout, b->records.data + at, layout->record.counters) !=
            raw_load(layout, a->records.data + at, layout->record.counters) + moved)
            return false;
    return true;
}

/* `slide` may be NULL. */
static bool records_agree(const struct raw_view *a, const struct raw_view *b,
                          struct address_slide *slide)
{
    const struct raw_layout *const layout = &a->layout;
    uint8_t mask[SIMD_RECORD_LIMIT];
    memset(mask, 0xff, sizeof(mask));
    unmask(mask, layout->record.function);
    unmask(mask, layout->record.values);
    if (a->header.bitmap_size == 0)
        unmask(mask, layout->record.bitmap);
    if (a->header.counters_delta != b->header.counters_delta) {
        unmask(mask, layout->record.counters);
        if (!counters_moved_alike(a, b))
            return false;
    }
    const size_t step = slide ? RECORDS_AT_ONCE : SIZE_MAX;
    for (size_t done = 0, count; done < a->header.record_count; done += count) {
        count = MIN(step, a->header.record_count - done);
        const size_t at = done * layout->record_size, size = count * layout->record_size;
        const struct span before = span_slice(a->records, at, size),
                          after = span_slice(b->records, at, size);
        if (!simd_records_equal(before.data, after.data, count, mask, layout->record_size))
            return false;
        if (slide)
            address_slide_extend(slide, before, after, layout->record_size,
                                 layout->record.function);
    }
    return true;
}

static bool vtables_agree(const struct raw_view *a, const struct raw_view *b)
{
    uint8_t mask[SIMD_RECORD_LIMIT];
    memset(mask, 0xff, sizeof(mask));
    unmask(mask, a->layout.vtable.address);
    return simd_records_equal(a->vtables.data, b->vtables.data, a->header.vtable_count, mask,
                              a->layout.vtable_size);
}

bool raw_views_share_binary(const struct raw_view *a, struct raw_view *b, bool finds_slide)
{
    const struct raw_header first = lasting_header(a), second = lasting_header(b);
    struct address_slide slide = {0};
    if (memcmp(&first, &second, sizeof(first)) != 0 ||
        a->layout.big_endian != b->layout.big_endian || !span_equal(a->binary_ids, b->binary_ids) ||
        !records_agree(a, b, finds_slide && !a->layout.big_endian ? &slide : NULL) ||
        !span_equal(a->names, b->names) || !vtables_agree(a, b) ||
        !span_equal(a->vtable_names, b->vtable_names))
        return false;
    b->has_slide = address_slide_holds(&slide);
    b->slide = slide.distance;
    return true;
}
