#include "profile/value_list.h"
#include "profile/values.h"

static void list_entry(struct value_list *list, const struct value_entry *entry, uint32_t index)
{
    for (uint16_t kind = 0; kind < (uint16_t)VALUE_KIND_COUNT; kind++) {
        const struct value_sites *sites = &entry->kinds[kind];
        const uint8_t *pair = sites->pairs;
        for (size_t site = 0; site < sites->count; site++)
            for (size_t i = 0; i < sites->lengths[site]; i++, pair += sizeof(struct value_pair))
                list->items[list->count++] = (struct value_count){
                    index, kind, (uint16_t)site, load_u64(pair), load_u64(pair + 8)};
    }
}

static bool list_values(struct value_list *list, const struct module *module,
                        const struct view *view)
{
    size_t at = view->sections.values;
    if (!pmrt_reserve_values(list, (view->size - at) / sizeof(struct value_pair)))
        return false;

    for (size_t i = 0; i < record_count(module) && at < view->size; i++) {
        struct value_entry entry;
        if (total_site_count(record_at(module, i)) == 0 ||
            !pmrt_parse_value_entry(&entry, view->bytes + at, view->size - at))
            continue;
        list_entry(list, &entry, (uint32_t)i);
        at += load_u32(view->bytes + at);
    }
    return true;
}

static void count_in(struct record *record, const struct value_count *item)
{
    size_t site = item->site;
    for (enum value_kind kind = 0; kind < item->kind; kind++)
        site += site_count(record, kind);
    __llvm_profile_instrument_target_value(item->value, record, (uint32_t)site, item->count);
}

bool pmrt_absorb_values(const struct module *module, const struct view *view)
{
    struct value_list values = {0};
    const bool listed = list_values(&values, module, view) &&
                        pmrt_translate_values(values, module, placement_in_view(view, false),
                                              placement_in_memory(module));
    for (size_t i = 0; listed && i < values.count; i++)
        count_in(record_at(module, values.items[i].record), &values.items[i]);
    pmrt_release_values(&values);
    return listed;
}
