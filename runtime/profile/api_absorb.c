/* LLVM's calls that add a profile in memory to the module's own counts. Both return 0 or 1. */
#include "profile/api.h"
#include "profile/counters.h"
#include "profile/value_list.h"
#include "profile/values.h"
#include "profile/view.h"

/* A module that counts no values must link without the calls that get memory for them. */
PMRT_OPTIONAL(pmrt_absorb_values);

static bool open_compatible(struct view *view, const char *buffer, uint64_t size,
                            const struct module *module)
{
    return pmrt_view_open(view, buffer, size) && pmrt_view_is_compatible(view, module);
}

int __llvm_profile_check_compatibility(const char *buffer, uint64_t size)
{
    const struct module module = pmrt_own_module();
    struct view view;
    return !open_compatible(&view, buffer, size, &module);
}

int __llvm_profile_merge_from_buffer(const char *buffer, uint64_t size)
{
    const struct module module = pmrt_own_module();
    struct view view;
    if ((module.version & VARIANT_TEMPORAL) || !open_compatible(&view, buffer, size, &module) ||
        (PMRT_IS_LINKED(pmrt_absorb_values) && !pmrt_absorb_values(&module, &view)))
        return 1;
    uint8_t *counters = pmrt_live_counters(&module), *bitmap = pmrt_live_bitmap(&module);
    pmrt_add_counters(&module, counters, counters, view.bytes + view.sections.counters.offset,
                      module.counters.size);
    pmrt_add_bitmaps(bitmap, bitmap, view.bytes + view.sections.bitmap.offset, module.bitmap.size);
    return 0;
}
