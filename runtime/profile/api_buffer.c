/*
 * LLVM's calls that write a profile to memory. The caller asks for the size first, and values that
 * arrive in between would not fit, so a buffer's value sites are empty.
 */
#include "profile/api.h"
#include "profile/counters.h"
#include "profile/serialize.h"

static int write_to(char *buffer, const struct module *module, const struct tally *tally)
{
    if (!pmrt_module_is_sound(module))
        return -1;
    struct sink sink = memory_sink(buffer);
    pmrt_put_profile(&sink, module, tally);
    return 0;
}

static uint64_t size_of(const struct module *module)
{
    struct sink nowhere = {0};
    pmrt_put_profile(&nowhere, module, &(struct tally){0});
    return sink_position(&nowhere);
}

uint64_t __llvm_profile_get_size_for_buffer(void)
{
    const struct module module = pmrt_own_module();
    return size_of(&module);
}

int __llvm_profile_write_buffer(char *buffer)
{
    const struct module module = pmrt_own_module();
    const struct tally tally = {pmrt_live_counters(&module), pmrt_live_bitmap(&module), {0}};
    return write_to(buffer, &module, &tally);
}

/* clang-format off */
#define SECTION_PARAMETERS                                                                 \
    const void *records, const void *records_end, const char *counters,                    \
    const char *counters_end, WITH_BITMAP(const char *bitmap, const char *bitmap_end,)     \
    const char *names, const char *names_end

#define MODULE_FROM_PARAMETERS {                                  \
    .version = pmrt_own_version(),                                \
    .build_id = pmrt_own_build_id(),                              \
    .records = section_between(records, records_end),             \
    .counters = section_between(counters, counters_end),          \
    WITH_BITMAP(.bitmap = section_between(bitmap, bitmap_end),)   \
    .names = section_between(names, names_end)}

uint64_t __llvm_profile_get_size_for_buffer_internal(
    SECTION_PARAMETERS WITH_VTABLES(, const void *vtables, const void *vtables_end,
                                    const char *vtable_names, const char *vtable_names_end))
{
    struct module module = MODULE_FROM_PARAMETERS;
    WITH_VTABLES(module.vtables = section_between(vtables, vtables_end);
                 module.vtable_names = section_between(vtable_names, vtable_names_end);)
    return size_of(&module);
}

int __llvm_profile_write_buffer_internal(char *buffer, SECTION_PARAMETERS)
{
    const struct module module = MODULE_FROM_PARAMETERS;
    return write_to(buffer, &module,
                    &(struct tally){module.counters.start, module.bitmap.start, {0}});
}

static void store_padding(uint64_t *padding, uint64_t size)
{
    if (padding)
        *padding = padding_to_8(size);
}

int __llvm_profile_get_padding_sizes_for_counters(
    uint64_t records, uint64_t counters, WITH_BITMAP(uint64_t bitmap,)
    WITH_UNIFORM(uint64_t uniform_count,) uint64_t names,
    WITH_VTABLES(uint64_t vtables, uint64_t vtable_names,)
    uint64_t *before_counters, uint64_t *after_counters, WITH_BITMAP(uint64_t *after_bitmap,)
    WITH_UNIFORM(uint64_t *after_uniform,) uint64_t *after_names
    WITH_VTABLES(, uint64_t *after_vtables, uint64_t *after_vtable_names))
{
    store_padding(before_counters, records);
    store_padding(after_counters, counters);
    WITH_BITMAP(store_padding(after_bitmap, bitmap);)
    WITH_UNIFORM(store_padding(after_uniform, uniform_count * sizeof(uint64_t));)
    store_padding(after_names, names);
    WITH_VTABLES(store_padding(after_vtables, vtables);
                 store_padding(after_vtable_names, vtable_names);)
    return 0;
}
/* clang-format on */

/* The shapes in which LLVM's runtime hands bytes to a writer. */
struct llvm_piece {
    const void *bytes;
    size_t item_size, count;
    int zeros;
};

struct llvm_writer {
    uint32_t (*write)(struct llvm_writer *writer, struct llvm_piece *pieces, uint32_t count);
    void *context;
};

/* Returns the size of the ids, or -1. Without a writer it only measures. */
int __llvm_write_binary_ids(struct llvm_writer *writer)
{
    const struct module module = pmrt_own_module();
    const uint64_t size = module.build_id.size;
    struct llvm_piece pieces[] = {
        {&size, sizeof(size), 1, false},
        {module.build_id.bytes, 1, size, false},
        {NULL, 1, padding_to_8(size), true},
    };
    if (writer && size > 0 && writer->write(writer, pieces, 3) != 0)
        return -1;
    return (int)pmrt_header_of(&module).binary_ids_size;
}
