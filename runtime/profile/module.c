/* Describes the module from the linker's symbols. */
#include "profile/module.h"

/* IR instrumentation defines it. The front end's does not, and has no variant bits. */
extern const uint64_t __llvm_profile_raw_version __attribute__((weak, visibility("hidden")));

#define SECTION(name) section_between(__start_##name, __stop_##name)

uint64_t pmrt_own_version(void)
{
    return PMRT_IS_LINKED(__llvm_profile_raw_version) ? __llvm_profile_raw_version
                                                      : PMRT_RAW_VERSION;
}

struct module pmrt_own_module(void)
{
    return (struct module){
        .version = pmrt_own_version(),
        .build_id = pmrt_own_build_id(),
        .records = SECTION(__llvm_prf_data),
        .counters = SECTION(__llvm_prf_cnts),
        .bitmap = SECTION(__llvm_prf_bits),
        .names = SECTION(__llvm_prf_names),
        .vtables = SECTION(__llvm_prf_vtab),
        .vtable_names = SECTION(__llvm_prf_vns),
    };
}

struct raw_layout pmrt_layout(void)
{
    struct raw_layout layout;
    raw_layout_resolve(&layout, PMRT_RAW_VERSION, sizeof(void *), false);
    return layout;
}

static uint64_t distance_from_records(const struct module *module, struct section section)
{
    return (uintptr_t)section.start - (uintptr_t)module->records.start;
}

struct raw_header pmrt_header_of(const struct module *module)
{
    const size_t id_size = module->build_id.size;
    struct raw_header header = {
        .magic = RAW_MAGIC_64,
        .version = module->version,
        .binary_ids_size = id_size ? sizeof(uint64_t) + id_size + padding_to_8(id_size) : 0,
        .record_count = record_count(module),
        .counter_count = module->counters.size / raw_counter_size(module->version),
        .padding_after_counters = padding_to_8(module->counters.size),
        .bitmap_size = module->bitmap.size,
        .padding_after_bitmap = padding_to_8(module->bitmap.size),
        .uniform_count = module->uniform.size / sizeof(uint64_t),
        .uniform_delta = module->uniform.size ? distance_from_records(module, module->uniform) : 0,
        .names_size = module->names.size,
        .bitmap_delta = distance_from_records(module, module->bitmap),
        .vtable_count = vtable_count(module->vtables),
        .vtable_names_size = module->vtable_names.size,
        .last_value_kind = pmrt_last_value_kind(),
    };
    /* LLVM correlates only a profile in which these two are zero. */
    if (header.record_count > 0 || header.names_size > 0) {
        header.counters_delta = distance_from_records(module, module->counters);
        header.names_delta = (uintptr_t)module->names.start;
    }
    return header;
}

struct raw_sections pmrt_sections_of(const struct raw_header *header)
{
    const struct raw_layout layout = pmrt_layout();
    struct raw_sections sections;
    raw_sections_locate(&sections, header, &layout);
    return sections;
}

static bool holds(struct section section, uint64_t address, uint64_t size)
{
    const uint64_t offset = address - (uintptr_t)section.start;
    return offset <= section.size && size <= section.size - offset;
}

bool pmrt_record_is_sound(const struct module *module, const struct record *record)
{
    const uint64_t counters = (uintptr_t)record + FIELD(record, counters);
    const uint64_t bitmap = (uintptr_t)record + FIELD(record, bitmap);
    const uint64_t counters_size = FIELD(record, counter_count) * raw_counter_size(module->version);
    return counters_size > 0 && holds(module->counters, counters, counters_size) &&
           (!FIELD(record, bitmap_size) || holds(module->bitmap, bitmap, 1)) &&
           (!FIELD(record, vtable_sites) || FIELD(record, call_sites));
}

bool pmrt_module_is_sound(const struct module *module)
{
    const struct raw_layout layout = pmrt_layout();
    if ((module->version & ~VARIANT_MASK) != PMRT_RAW_VERSION ||
        module->records.size % sizeof(struct record) != 0 ||
        (module->bitmap.size > 0 && !layout.header.bitmap_size.width) ||
        (module->vtables.size > 0 && !layout.header.vtable_count.width))
        return false;
    for (size_t i = 0; i < record_count(module); i++)
        if (!pmrt_record_is_sound(module, record_at(module, i)))
            return false;
    return true;
}
