#include "count/ops/salvage.h"

#include "base/hash.h"
#include "common/file_kind.h"
#include "common/indexed_header.h"
#include "count/codec/profile_read.h"
#include "count/codec/raw_part.h"
#include "count/codec/raw_run.h"

#include <inttypes.h>

/* No function has this name. It stands in for those that are lost, until they are dropped. */
#define NAMELESS SPAN("\n")

/* A header cannot make us set aside more than this for counters that the file does not have. */
enum {
    MISSING_BYTES_FACTOR = 16,
    MISSING_BYTES_SLACK = 64 << 20,
};

/* A copy of a cut profile, patched until the ordinary decoding takes it. */
struct repair {
    struct merger *merger;
    const struct raw_part *part;
    struct buffer bytes;
    struct raw_view view;
    struct name_cache cache;
    struct symbols own_names;
};

static void repair_destroy(struct repair *repair)
{
    buffer_destroy(&repair->bytes);
    name_cache_destroy(&repair->cache);
    symbols_destroy(&repair->own_names);
}

static struct cursor whole_chunks(struct cursor names)
{
    struct cursor whole = names;
    whole.input.size = names.offset;
    while (cursor_left(&names)) {
        const uint64_t size = cursor_uleb128(&names);
        if (size)
            cursor_take(&names, cursor_uleb128(&names) ?: size);
        if (!names.needed)
            whole.input.size = names.offset;
    }
    return whole;
}

/* Renames the records, at `start` in the copy, whose names are lost. Lists the names in `text`. */
static void name_records(struct repair *repair, size_t start, struct buffer *text)
{
    const struct raw_view *const view = &repair->part->view;
    const struct raw_layout *const layout = &view->layout;
    const uint64_t nameless = name_md5(NAMELESS);
    for (size_t at = 0; at < view->records.size; at += layout->record_size) {
        const uint64_t md5 = raw_load(layout, view->records.data + at, layout->record.name_md5);
        const struct symbol *const own = symbols_find(&repair->own_names, md5);
        const struct span name = own ? own->name : merger_find_name(repair->merger, md5);
        if (name.size == 0)
            buffer_patch_u64(&repair->bytes, start + at + layout->record.name_md5.offset,
                             layout->big_endian ? __builtin_bswap64(nameless) : nameless);
        if (at)
            buffer_char(text, '\1');
        buffer_span(text, name.size ? name : NAMELESS);
    }
}

static struct error *append_names(struct repair *repair, size_t records)
{
    const struct raw_view *const view = &repair->part->view;
    TRY(name_section_read(whole_chunks(raw_view_cursor(view, view->names)), &repair->cache,
                          &repair->own_names));
    AUTO(buffer) text = {0};
    name_records(repair, records, &text);
    TRY(buffer_check(&text));
    if (text.size) {
        buffer_uleb128(&repair->bytes, text.size);
        buffer_uleb128(&repair->bytes, 0);
        buffer_span(&repair->bytes, buffer_contents(&text));
    }
    return buffer_check(&repair->bytes);
}

/* For a cut before the value data: zeros for the counters that are missing, and new names. */
static struct error *repair_sections(struct repair *repair, const struct raw_sections *sections)
{
    const struct raw_view *const cut = &repair->part->view;
    struct raw_view *const view = &repair->view;
    const struct span present[] = {cut->binary_ids, cut->records, cut->counters, cut->bitmap};
    const uint64_t sizes[] = {cut->binary_ids.size, cut->records.size, sections->counters.size,
                              sections->bitmap.size};
    struct span *const repaired[] = {&view->binary_ids, &view->records, &view->counters,
                                     &view->bitmap};
    for (size_t i = 0; i < ARRAY_SIZE(present); i++) {
        buffer_span(&repair->bytes, present[i]);
        buffer_zeros(&repair->bytes, sizes[i] - present[i].size);
    }
    TRY(append_names(repair, cut->binary_ids.size));
    struct span rest = view->file = buffer_contents(&repair->bytes);
    for (size_t i = 0; i < ARRAY_SIZE(present); i++) {
        *repaired[i] = span_slice(rest, 0, sizes[i]);
        rest = span_from(rest, sizes[i]);
    }
    view->names = rest;
    view->vtables = view->vtable_names = span_slice(rest, 0, 0);
    view->header.vtable_count = view->header.vtable_names_size = 0;
    return NULL;
}

static bool has_counters_to_take(const struct raw_view *cut, const struct raw_sections *sections)
{
    const uint64_t wanted = saturating_add(sections->counters.size, sections->bitmap.size);
    return cut->counters.size &&
           wanted <= cut->file.size * MISSING_BYTES_FACTOR + MISSING_BYTES_SLACK;
}

/* Drops the functions that cannot be taken, and tells what becomes of each. */
static void sift(struct raw_binary *binary, const struct raw_part *part, struct salvage *salvage)
{
    const size_t counters = part->view.counters.size / raw_counter_size(part->view.variant);
    size_t blocks = 0;
    vector_for_each(function, &binary->profile.functions) {
        const bool has_sites = function_site_count(function) > 0;
        blocks += has_sites;
        if ((size_t)(function->counters - binary->counters) + function->counter_count > counters) {
            salvage->cut++;
        } else if (span_equal(function->name, NAMELESS)) {
            salvage->nameless++;
        } else {
            salvage->without_values += has_sites && blocks > part->value_blocks;
            salvage->without_bitmap +=
                function->bitmap &&
                (size_t)(function->bitmap - binary->bitmap) + function->bitmap_size >
                    part->view.bitmap.size;
            binary->profile.functions.items[salvage->functions++] = *function;
        }
    }
    binary->profile.functions.count = salvage->functions;
}

static struct error *decode_cut(struct merger *merger, const struct raw_part *part,
                                struct raw_binary *binary, struct salvage *salvage)
{
    struct raw_sections sections;
    raw_sections_locate(&sections, &part->view.header, &part->view.layout);
    if (!has_counters_to_take(&part->view, &sections))
        return NULL;
    AUTO(repair) repair = {.merger = merger, .part = part, .view = part->view};
    if (!part->values)
        TRY(repair_sections(&repair, &sections));
    TRY(merger_decode_binary(merger, binary, &repair.view));
    if (binary->site_count > part->view.file.size) /* too many for the records to be true */
        return malformed_at(part->start, "the functions claim %zu value sites", binary->site_count);

    binary->site_owners.count = MIN(binary->site_owners.count, part->value_blocks);
    struct cursor values = {part->view.file, part->values, part->view.layout.big_endian, false, 0};
    AUTO(raw_run) run = {0};
    struct error *const error = raw_run_decode(&run, binary, &repair.view, &values);
    if (error && !run.has_wrapped_counter)
        return error;
    error_free(error);
    TRY(raw_run_assign(&run, binary));
    TRY(merger_note_losses(merger, binary));
    sift(binary, part, salvage);
    return raw_binary_zero_repeats(binary);
}

static struct error *add_taken(struct merger *merger, struct profile *profile, uint64_t weight,
                               const char *source, struct salvage *salvage)
{
    salvage->functions = profile->functions.count;
    vector_for_each(function, &profile->functions)
        if (!function_is_pseudo(function))
            salvage->counts = saturating_add(salvage->counts, function_total(function));
    return salvage->functions ? merger_add_profile(merger, profile, weight, source) : NULL;
}

/* Passes on any error but the truncation that we came for. */
static struct error *unless_truncated(struct error *error)
{
    if (error && error->code != ERROR_TRUNCATED)
        return error;
    error_free(error);
    return NULL;
}

static struct error *salvage_raw(struct merger *merger, struct span contents, uint64_t weight,
                                 const char *source, struct salvage *salvage)
{
    struct cursor in = cursor_of(contents);
    struct raw_part part;
    struct error *error;
    size_t whole = 0;
    for (; !(error = raw_part_take(&in, &part)); whole++)
        if (!raw_skip_padding(&in))
            return error_new(ERROR_SYSTEM, "%s: it has grown during the merge", source);
    TRY(error_context(unless_truncated(error), "%s", source));
    AUTO(raw_binary) binary = {0};
    if (part.start) /* first, since they may have the names */
        TRY(merger_add(merger, &(struct file){.contents = span_slice(contents, 0, part.start)},
                       weight, source));
    salvage->whole_profiles = whole;
    if (part.view.header.magic)
        TRY(error_context(decode_cut(merger, &part, &binary, salvage), "%s", source));
    TRY(merger_drop_wrapped(merger, &binary.profile, source));
    return add_taken(merger, &binary.profile, weight, source, salvage);
}

bool salvage_applies(const struct error *error, struct span contents)
{
    const enum file_kind kind = file_kind_of(contents);
    return error && error->code == ERROR_TRUNCATED &&
           (kind == FILE_RAW || kind == FILE_INDEXED || kind == FILE_TEXT);
}

struct error *salvage_add(struct merger *merger, struct span contents, uint64_t weight,
                          const char *source, struct salvage *salvage)
{
    const enum file_kind kind = file_kind_of(contents);
    if (kind == FILE_RAW)
        return salvage_raw(merger, contents, weight, source, salvage);
    salvage->had_heap_data = kind == FILE_INDEXED && indexed_has_heap_data(contents);
    AUTO(profile) profile = {0};
    struct error *const error = kind == FILE_INDEXED ? indexed_read_functions(contents, &profile)
                                                     : text_read(contents, &profile);
    TRY(error_context(unless_truncated(error), "%s", source));
    return add_taken(merger, &profile, weight, source, salvage);
}

static void describe_loss(struct buffer *out, size_t count, const char *what)
{
    if (count)
        buffer_printf(out, "; %zu %s", count, what);
}

void salvage_describe(const struct salvage *salvage, struct buffer *out)
{
    buffer_text(out, "took ");
    if (salvage->whole_profiles)
        buffer_printf(out, "%zu whole profile%s and, from the cut one, ", salvage->whole_profiles,
                      plural(salvage->whole_profiles));
    if (salvage->functions)
        buffer_printf(out, "%zu function%s with %" PRIu64 " count%s", salvage->functions,
                      plural(salvage->functions), salvage->counts, plural(salvage->counts));
    else
        buffer_text(out, "nothing");
    describe_loss(out, salvage->without_values, "taken without value profiles");
    describe_loss(out, salvage->without_bitmap, "taken without a whole MC/DC bitmap");
    describe_loss(out, salvage->cut, "left out with counters cut off");
    describe_loss(
        out, salvage->nameless,
        "left out for lack of names, which any whole profile of the program would supply");
    if (salvage->had_heap_data)
        buffer_text(out, "; its heap data is left out");
}
