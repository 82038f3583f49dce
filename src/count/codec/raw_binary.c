#include "count/codec/raw_binary.h"

#include "base/hash.h"
#include "base/simd.h"
#include "count/codec/binary_ids.h"
#include "format/indexed.h"
#include "format/release.h"

/* Records of weak functions share counters, but a file cannot make itself huge that way. */
enum {
    SHARING_FACTOR = 16,
    SHARING_SLACK = 1 << 20
};

static bool lies_within(uint64_t offset, uint64_t size, uint64_t section_size)
{
    return offset <= section_size && size <= section_size - offset;
}

/* A shift, since a division would be the dearest step in decoding a record. */
static uint64_t first_counter_of(const struct raw_view *view, const struct raw_function *function)
{
    return function->counter_offset >> __builtin_ctz(raw_counter_size(view->variant));
}

static const char *find_fault(struct raw_binary *binary, const struct raw_function *function)
{
    const struct raw_header *const header = &binary->view.header;
    const uint64_t first = first_counter_of(&binary->view, function);
    if (function->counter_count <= raw_timestamp_slots(&binary->view))
        return "has no counters";
    if (first * raw_counter_size(binary->view.variant) != function->counter_offset ||
        !lies_within(first, function->counter_count,
                     header->counter_count - (binary->counter_skew > 0)))
        return "has its counters outside their section";
    if (function->bitmap_size &&
        !lies_within(function->bitmap_offset, function->bitmap_size, header->bitmap_size))
        return "has its MC/DC bitmap outside its section";
    binary->claimed += (uint64_t)function->counter_count + function->bitmap_size;
    if (binary->claimed >
        (header->counter_count + header->bitmap_size) * SHARING_FACTOR + SHARING_SLACK)
        return "shares its counters with too many others";
    return NULL;
}

struct error *raw_binary_add_function(struct raw_binary *binary, const struct raw_function *raw)
{
    const char *const fault = find_fault(binary, raw);
    if (fault)
        return error_new(ERROR_MALFORMED, "function %.*s %s", SPAN_ARGS(raw->symbol.name), fault);
    const uint32_t skipped = raw_timestamp_slots(&binary->view);
    struct profile *const profile = &binary->profile;
    TRY_ALLOC(vector_reserve(&profile->functions, profile->functions.count + 1));
    /* Filled in place: building it on the stack first stalls the copy, and doubles the cost. */
    struct function *const function = &profile->functions.items[profile->functions.count++];
    function->name = raw->symbol.name;
    function->name_md5 = raw->symbol.md5;
    function->hash = raw->hash;
    function->counters = binary->counters + first_counter_of(&binary->view, raw) + skipped;
    function->counter_count = raw->counter_count - skipped;
    function->bitmap = raw->bitmap_size ? binary->bitmap + raw->bitmap_offset : NULL;
    function->bitmap_size = raw->bitmap_size;
    function->sites = NULL;
    struct site_owner owner;
    for (size_t kind = 0; kind < VALUE_KIND_COUNT; kind++)
        function->site_counts[kind] = owner.site_counts[kind] = raw->site_counts[kind];
    binary->site_count += function_site_count(function);
    if (function_site_count(function))
        TRY_ALLOC(vector_push(&binary->site_owners, owner));
    return NULL;
}

/* Widths that are known here spare a choice of load for each field of each record. */
enum {
#define DECLARE_WIDTH(name, width, ...) WIDTH_OF_##name = (width),
    RAW_RECORD_FIELDS(DECLARE_WIDTH)
#undef DECLARE_WIDTH
};

static inline struct raw_function decode_record(const struct raw_view *view, size_t at,
                                                bool relative, unsigned pointer_size,
                                                bool big_endian)
{
    const struct raw_layout *const layout = &view->layout;
    const char *const record = view->records.data + at;
    const uint64_t pointer_mask = UINT64_MAX >> (64 - 8 * pointer_size);
    const uint64_t base = relative ? at : 0;
#define FIELD(name)                                \
    load_uint(record + layout->record.name.offset, \
              WIDTH_OF_##name == RAW_POINTER ? pointer_size : WIDTH_OF_##name, big_endian)
#define LATER_FIELD(name) (layout->record.name.width ? FIELD(name) : 0)
    return (struct raw_function){
        .symbol.md5 = FIELD(name_md5),
        .hash = FIELD(hash),
        .counter_offset = (FIELD(counters) + base - view->header.counters_delta) & pointer_mask,
        .bitmap_offset = (LATER_FIELD(bitmap) + base - view->header.bitmap_delta) & pointer_mask,
        .counter_count = (uint32_t)FIELD(counter_count),
        .bitmap_size = (uint32_t)LATER_FIELD(bitmap_size),
        .site_counts = {(uint16_t)FIELD(call_sites), (uint16_t)FIELD(memop_sites),
                        (uint16_t)LATER_FIELD(vtable_sites)},
    };
#undef LATER_FIELD
#undef FIELD
}

struct raw_function raw_record_decode(const struct raw_view *view, size_t at, bool relative)
{
    const struct raw_layout *const layout = &view->layout;
    if (layout->pointer_size == 8 && !layout->big_endian)
        return decode_record(view, at, relative, 8, false);
    return decode_record(view, at, relative, layout->pointer_size, layout->big_endian);
}

/* Where the header leaves it open: relative pointers are right if they just fill the section. */
static bool has_relative_pointers(const struct raw_view *view)
{
    const enum raw_addressing addressing = raw_layout_addressing(&view->layout);
    if (addressing != RAW_ADDRESSES_EITHER)
        return addressing == RAW_ADDRESSES_RELATIVE;
    uint64_t end = 0;
    for (size_t at = 0; at < view->records.size; at += view->layout.record_size) {
        const struct raw_function function = raw_record_decode(view, at, true);
        end = MAX(end, saturating_add(function.counter_offset, function.counter_count * 8ULL));
    }
    return end == view->counters.size;
}

/* Names mostly come in the order of their records, so the table is built only on demand. */
struct name_finder {
    struct symbol_vector listed;
    size_t next;
    struct symbols table;
};

static void name_finder_destroy(struct name_finder *finder)
{
    vector_destroy(&finder->listed);
    symbols_destroy(&finder->table);
}

/* `*found` is NULL if there is no such name. */
static struct error *find_name(struct name_finder *finder, uint64_t md5,
                               const struct symbol **found)
{
    if (finder->next < finder->listed.count && finder->listed.items[finder->next].md5 == md5) {
        *found = &finder->listed.items[finder->next++];
        return NULL;
    }
    if (finder->table.list.count == 0)
        TRY(symbols_add_list(&finder->table, &finder->listed));
    *found = symbols_find(&finder->table, md5);
    return NULL;
}

/* Flattened, so that a record goes from the file to its function in registers. */
__attribute__((flatten)) static struct error *
decode_functions(struct raw_binary *binary, const struct raw_view *view, struct name_cache *cache)
{
    AUTO(name_finder) names = {0};
    TRY(name_cache_reserve(cache, view->header.record_count));
    TRY(name_section_list(raw_view_cursor(view, view->names), cache, &names.listed));
    TRY_ALLOC(vector_reserve(&binary->profile.functions, view->header.record_count));
    const bool relative = has_relative_pointers(view);
    const size_t start = raw_view_cursor(view, view->records).offset;
    for (size_t at = 0; at < view->records.size; at += view->layout.record_size) {
        struct raw_function function = raw_record_decode(view, at, relative);
        const struct symbol *symbol;
        TRY(find_name(&names, function.symbol.md5, &symbol));
        if (!symbol)
            return malformed_at(start + at, "a function's name is not in the names section");
        function.symbol.name = symbol->name;
        struct error *const error = raw_binary_add_function(binary, &function);
        if (error)
            return error_context(error, "malformed at byte %zu", start + at);
    }
    return NULL;
}

static struct error *copy_view(struct raw_binary *binary, const struct raw_view *view)
{
    struct raw_view *const copy = &binary->view;
    *copy = *view;
    copy->file = copy->counters = copy->bitmap = (struct span){0};
    struct span *const kept[] = {&copy->binary_ids, &copy->records, &copy->names, &copy->vtables,
                                 &copy->vtable_names};
    for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
        *kept[i] = arena_copy_span(&binary->profile.arena, *kept[i]);
        TRY_ALLOC(kept[i]->data);
    }
    return NULL;
}

static struct origin origin_of(const struct raw_layout *layout)
{
    const unsigned oldest = release_first_with_raw(layout->version)->indexed_version;
    const unsigned newest = release_last_with_raw(layout->version)->indexed_version;
    return (struct origin){
        .indexed_versions = 1U << oldest,
        .hashes_unexamined =
            indexed_has(oldest, INDEXED_SHORT_HASHES) != indexed_has(newest, INDEXED_SHORT_HASHES),
        .needs_old_version = !indexed_has(oldest, INDEXED_SHORT_HASHES),
    };
}

struct error *raw_binary_decode(struct raw_binary *binary, const struct raw_view *view,
                                struct name_cache *names)
{
    struct profile *const profile = &binary->profile;
    profile->variant = view->variant & ~VARIANT_CORRELATED;
    profile->origin = origin_of(&view->layout);
    profile->has_gpu_uniformity = view->header.uniform_count > 0;
    binary->counters = arena_new(&profile->arena, uint64_t,
                                 align_up(view->header.counter_count, SIMD_BLOCK_WORDS));
    binary->bitmap = arena_new(&profile->arena, uint8_t, view->header.bitmap_size);
    TRY_ALLOC(binary->counters && binary->bitmap);
    TRY(copy_view(binary, view));
    TRY(binary_ids_read(raw_view_cursor(view, view->binary_ids), profile));
    TRY(decode_functions(binary, view, names));
    TRY(name_section_read(raw_view_cursor(view, view->vtable_names), names, &profile->vtables));
    if (binary->site_count == 0)
        return NULL;
    TRY(address_map_build(&binary->addresses[VALUE_CALL_TARGET], view, VALUE_CALL_TARGET));
    return address_map_build(&binary->addresses[VALUE_VTABLE], view, VALUE_VTABLE);
}

struct error *raw_lacks_records(const struct raw_view *view)
{
    return error_note(
        error_new(ERROR_MISMATCH, "has counters only: their functions are recorded in the binary"),
        view->variant & VARIANT_CORRELATED
            ? "merge it with --debug-info=BINARY"
            : "merge it with --debug-info=BINARY or --binary-file=BINARY, as the program was built "
              "with -profile-correlate=debug-info or =binary");
}

struct error *raw_binary_check_complete(const struct raw_binary *binary)
{
    if (binary->profile.functions.count || binary->view.header.counter_count == 0)
        return NULL;
    return raw_lacks_records(&binary->view);
}

static bool has_counters_in_order(const struct profile *profile)
{
    for (size_t i = 1; i < profile->functions.count; i++)
        if (profile->functions.items[i].counters <= profile->functions.items[i - 1].counters)
            return false;
    return true;
}

struct error *raw_binary_zero_repeats(struct raw_binary *binary)
{
    struct profile *const profile = &binary->profile;
    if (has_counters_in_order(profile))
        return NULL;
    AUTO(map) seen = {0};
    TRY_ALLOC(map_reserve(&seen, profile->functions.count));
    vector_for_each(function, &profile->functions) {
        const uint64_t identity[] = {function->name_md5, function->hash,
                                     (uint64_t)(function->counters - binary->counters)};
        const uint64_t key = hash_bytes(identity, sizeof(identity));
        size_t unused;
        if (!map_find(&seen, key, &unused)) {
            TRY_ALLOC(map_add(&seen, key, 0));
            continue;
        }
        function->counters = arena_new(&profile->arena, uint64_t, function->counter_count);
        TRY_ALLOC(function->counters);
    }
    return NULL;
}

size_t raw_binary_size(const struct raw_binary *binary)
{
    return sizeof(*binary) + binary->profile.arena.size +
           binary->profile.functions.capacity * sizeof(struct function);
}

void raw_binary_destroy(struct raw_binary *binary)
{
    profile_destroy(&binary->profile);
    vector_destroy(&binary->site_owners);
    for (size_t kind = 0; kind < VALUE_KIND_COUNT; kind++)
        vector_destroy(&binary->addresses[kind]);
    *binary = (struct raw_binary){0};
}
