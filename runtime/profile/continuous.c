#include "profile/continuous.h"

#include "common/files.h"
#include "profile/counters.h"

#include <sys/mman.h>
#include <unistd.h>

/* Whole pages around the counters and the bitmap. */
struct mapping {
    uint8_t *pages;
    size_t size;
    size_t counters, bitmap; /* offsets in `pages` */
    bool pooled;
};

static struct mapping current, fresh;

bool pmrt_can_map(const struct module *module)
{
    return PMRT_IS_LINKED(__llvm_profile_counter_bias) &&
           (module->bitmap.size == 0 || PMRT_IS_LINKED(__llvm_profile_bitmap_bias));
}

bool pmrt_is_mapped(void)
{
    return current.pages;
}

static int map_profile(int fd, uint64_t start)
{
    const struct raw_layout layout = pmrt_layout();
    struct raw_header header;
    uint8_t bytes[sizeof(header)];
    const int result = pmrt_read_at(fd, bytes, layout.header_size, start);
    if (result < 0)
        return result;
    raw_header_decode(&header, &layout, bytes);
    const struct raw_sections sections = pmrt_sections_of(&header);
    fresh.counters = (start + sections.counters.offset) % (size_t)getpagesize();
    fresh.bitmap = fresh.counters + (sections.bitmap.offset - sections.counters.offset);
    fresh.size = fresh.bitmap + sections.bitmap.size;
    fresh.pages = pmrt_map(fd, start + sections.counters.offset - fresh.counters, fresh.size, true);
    return fresh.pages ? 0 : -ENOMEM;
}

static int prepare_and_map(struct delivery *delivery, int fd, bool merging)
{
    const int result = pmrt_append_or_merge(delivery, fd, merging);
    fresh.pooled = merging;
    return result < 0 ? result : map_profile(fd, delivery->profile_start);
}

bool pmrt_map_counters(struct destination *destination, const struct module *module, bool in_place)
{
    struct delivery delivery = {.module = module};
    if (!pmrt_with_file(destination, &delivery, prepare_and_map))
        return false;
    if (in_place && fresh.counters == current.counters &&
        mremap(fresh.pages, fresh.size, fresh.size, MREMAP_MAYMOVE | MREMAP_FIXED, current.pages) !=
            MAP_FAILED)
        fresh.pages = current.pages;
    /* The old pages stay mapped, since running functions may have read the old bias. */
    current = fresh;
    pmrt_counting.pooled = current.pooled;
    __llvm_profile_counter_bias =
        (intptr_t)(current.pages + current.counters) - (intptr_t)module->counters.start;
    if (PMRT_IS_LINKED(__llvm_profile_bitmap_bias))
        __llvm_profile_bitmap_bias =
            (intptr_t)(current.pages + current.bitmap) - (intptr_t)module->bitmap.start;
    pmrt_move_unmapped_counts(module);
    return true;
}

/* Other processes may be counting in the same pages, so these are atomic. */
static void move_counts(uint64_t *mapped, uint64_t *own, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (own[i] != 0)
            __sync_fetch_and_add(&mapped[i], __sync_lock_test_and_set(&own[i], 0));
}

void pmrt_move_unmapped_counts(const struct module *module)
{
    uint8_t *counters = current.pages + current.counters;
    if (module->version & VARIANT_BYTE_COVERAGE) {
        for (size_t i = 0; i < module->counters.size; i++)
            if (module->counters.start[i] != blank_byte(module))
                counters[i] = module->counters.start[i];
    } else {
        move_counts((uint64_t *)counters, (uint64_t *)module->counters.start,
                    module->counters.size / sizeof(uint64_t));
    }
    for (size_t i = 0; i < module->bitmap.size; i++)
        if (module->bitmap.start[i] != 0)
            __sync_fetch_and_or(&current.pages[current.bitmap + i], module->bitmap.start[i]);
}
