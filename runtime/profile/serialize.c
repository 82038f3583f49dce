#include "profile/serialize.h"

#include "profile/counters.h"
#include "profile/value_list.h"

/* Only a caller that has values needs it, and the buffer calls must link without it. */
PMRT_OPTIONAL(pmrt_put_value_entry);

static void put_padded(struct sink *sink, const uint8_t *bytes, size_t size, uint8_t blank)
{
    if (bytes)
        pmrt_put(sink, bytes, size);
    else
        pmrt_put_repeated(sink, blank, size);
    pmrt_put_repeated(sink, 0, padding_to_8(size));
}

static void put_section(struct sink *sink, struct section section)
{
    put_padded(sink, section.start, section.size, 0);
}

void pmrt_put_header(struct sink *sink, const struct raw_header *header)
{
    const struct raw_layout layout = pmrt_layout();
    uint8_t bytes[sizeof(*header)];
    raw_header_encode(header, &layout, bytes);
    pmrt_put(sink, bytes, layout.header_size);
}

void pmrt_put_records(struct sink *sink, const struct module *module)
{
    const uint64_t id_size = module->build_id.size;
    if (id_size > 0) {
        pmrt_put(sink, &id_size, sizeof(id_size));
        put_padded(sink, module->build_id.bytes, id_size, 0);
    }
    put_section(sink, module->records);
}

void pmrt_put_counts(struct sink *sink, const struct module *module, const struct tally *tally)
{
    put_padded(sink, tally->counters, module->counters.size, blank_byte(module));
    put_padded(sink, tally->bitmap, module->bitmap.size, 0);
}

void pmrt_put_names(struct sink *sink, const struct module *module)
{
    put_section(sink, module->names);
    put_section(sink, module->vtables);
    put_section(sink, module->vtable_names);
}

void pmrt_put_values(struct sink *sink, const struct module *module, struct value_list values)
{
    for (size_t i = 0; i < record_count(module); i++) {
        if (total_site_count(record_at(module, i)) == 0)
            continue;
        const struct value_entry entry = pmrt_empty_value_entry(record_at(module, i));
        const struct value_list own = take_values_of(&values, i);
        if (own.count > 0)
            pmrt_put_value_entry(sink, &entry, own, NULL);
        else
            pmrt_put_empty_value_entry(sink, &entry);
    }
}

void pmrt_put_profile(struct sink *sink, const struct module *module, const struct tally *tally)
{
    const struct raw_header header = pmrt_header_of(module);
    pmrt_put_header(sink, &header);
    pmrt_put_records(sink, module);
    pmrt_put_counts(sink, module, tally);
    put_section(sink, module->uniform);
    pmrt_put_names(sink, module);
    pmrt_put_values(sink, module, tally->values);
}
