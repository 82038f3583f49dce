/* The part of a module's profile that all its processes share, and values that fit with it. */
#include "common/files.h"
#include "profile/stored.h"
#include "profile/value_list.h"

/* Without a build id, programs with the same functions look alike, but their paths differ. */
static uint64_t key_of(const struct module *module)
{
    pmrt_will_read(module->records.start, module->records.size);
    uint64_t key = pmrt_signature(module);
    struct stored_image *image = module->build_id.size == 0 ? pmrt_allocate(sizeof(*image)) : NULL;
    if (image) {
        pmrt_own_path(image->path, sizeof(image->path));
        for (const char *at = image->path; *at; at++)
            key = (key ^ (uint8_t)*at) * UINT64_C(0x9e3779b97f4a7c15);
        pmrt_release(image, sizeof(*image));
    }
    return key ? key : 1;
}

/* Processes that start together may each store one. That costs only memory. */
uint32_t pmrt_image_acquire(const struct pmrt_store *store, const struct module *module)
{
    const uint64_t key = key_of(module);
    const uint32_t found = pmrt_store_find_block(store, key);
    if (found || !pmrt_module_is_sound(module))
        return found;
    const struct tally blank = {0};
    struct sink sink = {0};
    pmrt_put_profile(&sink, module, &blank);
    const size_t size = sizeof(struct stored_image) + sink_position(&sink);
    const uint64_t offset = pmrt_store_allocate(store, size);
    struct stored_image *image = offset ? pmrt_store_map(store, offset, size, NULL) : NULL;
    if (!image)
        return 0;
    pmrt_will_write(image, size);
    pmrt_own_path(image->path, sizeof(image->path));
    sink = memory_sink(image + 1);
    pmrt_put_profile(&sink, module, &blank);
    pmrt_release(image, size);
    return pmrt_store_add_block(store, key, offset, size);
}

/* Call targets are addresses, and the image has those of the process that stored it. */
static uint64_t store_translated(const struct pmrt_store *store, const struct view *view,
                                 const struct module *module, struct value_list values,
                                 uint64_t *size)
{
    if (!pmrt_translate_values(values, module, placement_in_memory(module),
                               placement_in_view(view, true)))
        return 0;
    const size_t without_values = view->size - view->sections.values;
    *size = sizeof(uint64_t) + without_values + values.count * sizeof(struct value_pair);
    const uint64_t offset = pmrt_store_allocate(store, *size);
    uint64_t *stored = offset ? pmrt_store_map(store, offset, *size, NULL) : NULL;
    if (!stored)
        return 0;
    pmrt_will_write(stored, *size);
    struct sink sink = memory_sink(stored + 1);
    pmrt_put_values(&sink, module, values);
    *stored = sink_position(&sink);
    pmrt_release(stored, *size);
    return offset;
}

uint64_t pmrt_image_store_values(const struct pmrt_store *store, uint32_t image,
                                 const struct module *module, struct value_list values,
                                 uint64_t *size)
{
    const struct store_block block = store->header->blocks[image - 1];
    const struct stored_image *mapped = pmrt_store_map(store, block.offset, block.size, NULL);
    struct view view;
    uint64_t offset = 0;
    if (mapped && pmrt_view_open(&view, mapped + 1, block.size - sizeof(*mapped)))
        offset = store_translated(store, &view, module, values, size);
    pmrt_release(mapped, block.size);
    return offset;
}
