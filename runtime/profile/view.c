#include "profile/view.h"

#include "profile/value_data.h"

bool pmrt_view_open(struct view *view, const void *bytes, size_t size)
{
    const struct raw_layout layout = pmrt_layout();
    if (size < layout.header_size)
        return false;
    view->bytes = bytes;
    view->size = size;
    raw_header_decode(&view->header, &layout, bytes);
    raw_sections_locate(&view->sections, &view->header, &layout);
    return view->header.magic == RAW_MAGIC_64 &&
           (view->header.version & ~VARIANT_MASK) == PMRT_RAW_VERSION &&
           view->sections.values <= size;
}

bool pmrt_view_has_shape(const struct view *view, const struct module *module)
{
    const struct raw_sections *sections = &view->sections;
    const struct raw_header own = pmrt_header_of(module);
    return view->header.version == module->version &&
           view->header.last_value_kind == own.last_value_kind &&
           sections->records.size == module->records.size &&
           sections->counters.size == module->counters.size &&
           sections->bitmap.size == module->bitmap.size && sections->uniform.size == 0 &&
           sections->names.size == module->names.size &&
           sections->vtables.size == module->vtables.size &&
           sections->vtable_names.size == module->vtable_names.size;
}

bool pmrt_view_has_build_id(const struct view *view, const struct module *module)
{
    const struct pmrt_build_id id = module->build_id;
    const uint8_t *ids = view->bytes + view->sections.binary_ids.offset;
    if (view->sections.binary_ids.size != pmrt_header_of(module).binary_ids_size)
        return false;
    return id.size == 0 || (load_u64(ids) == id.size &&
                            __builtin_memcmp(ids + sizeof(uint64_t), id.bytes, id.size) == 0);
}

static bool same_function(const struct record *theirs, const struct record *ours)
{
    return FIELD(theirs, name_md5) == FIELD(ours, name_md5) &&
           FIELD(theirs, hash) == FIELD(ours, hash) &&
           FIELD(theirs, counter_count) == FIELD(ours, counter_count) &&
           FIELD(theirs, bitmap_size) == FIELD(ours, bitmap_size) &&
           FIELD(theirs, call_sites) == FIELD(ours, call_sites) &&
           FIELD(theirs, memop_sites) == FIELD(ours, memop_sites) &&
           FIELD(theirs, vtable_sites) == FIELD(ours, vtable_sites);
}

bool pmrt_view_has_records(const struct view *view, const struct module *module, size_t limit)
{
    const uint64_t shift = view->header.counters_delta - pmrt_header_of(module).counters_delta;
    for (size_t i = 0; i < record_count(module) && i < limit; i++) {
        const struct record *theirs = view_records(view) + i, *ours = record_at(module, i);
        if (!same_function(theirs, ours) ||
            FIELD(theirs, counters) - shift != FIELD(ours, counters))
            return false;
    }
    return true;
}

/* A buffer from LLVM's runtime has no value data at all, which is accepted too. */
static bool has_sound_values(const struct view *view, const struct module *module)
{
    size_t at = view->sections.values;
    for (size_t i = 0; i < record_count(module) && view->size > view->sections.values; i++) {
        const struct record *record = record_at(module, i);
        struct value_entry entry;
        if (total_site_count(record) == 0)
            continue;
        if (!pmrt_parse_value_entry(&entry, view->bytes + at, view->size - at))
            return false;
        for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
            if (entry.kinds[kind].count != site_count(record, kind))
                return false;
        at += load_u32(view->bytes + at);
    }
    return true;
}

bool pmrt_view_is_compatible(const struct view *view, const struct module *module)
{
    return pmrt_view_has_shape(view, module) &&
           (record_count(module) > 0 || pmrt_view_has_build_id(view, module)) &&
           pmrt_view_has_records(view, module, SIZE_MAX) && has_sound_values(view, module);
}
