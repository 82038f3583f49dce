#include "profile/inheritance.h"

#include "common/files.h"
#include "profile/counters.h"

enum {
    STRIDE = 256
};

/* One thread may fork while another prepares to, so the published list is never written to. */
static struct inheritance lists[2];
static const struct inheritance *published;

struct inheritance *pmrt_inheritance_begin(const struct module *module, size_t carried,
                                           size_t extra_size)
{
    struct inheritance *list = &lists[published == &lists[0]];
    const size_t most = carried + module->counters.size / raw_counter_size(module->version);
    const size_t size = most * sizeof(*list->changes) + extra_size;
    if (size > list->allocated) {
        const struct inheritance old = *list;
        *list = (struct inheritance){0};
        pmrt_release(old.changes, old.allocated);
        list->changes = pmrt_allocate(size);
        list->allocated = list->changes ? size : 0;
    }
    if (!list->changes)
        return NULL;
    list->count = 0;
    list->extra = (uint8_t *)(list->changes + most);
    return list;
}

static void list_counts(struct inheritance *list, const uint8_t *counters, const uint8_t *base,
                        size_t start, size_t end)
{
    for (size_t at = start; at < end; at += sizeof(uint64_t)) {
        const uint64_t amount = load_u64(counters + at) - (base ? load_u64(base + at) : 0);
        if (amount != 0)
            list->changes[list->count++] = (struct counter_change){at, amount};
    }
}

void pmrt_inheritance_compare(struct inheritance *inheritance, const struct module *module,
                              const uint8_t *counters, const uint8_t *base)
{
    const size_t size = module->counters.size;
    if (module->version & VARIANT_BYTE_COVERAGE) {
        for (size_t at = 0; at < size; at++)
            if (counters[at] != blank_byte(module))
                inheritance->changes[inheritance->count++] =
                    (struct counter_change){at, counters[at]};
        return;
    }
    for (size_t at = 0; at < size; at += STRIDE) {
        const size_t part = size - at < STRIDE ? size - at : STRIDE;
        if (base ? __builtin_memcmp(counters + at, base + at, part) != 0
                 : !pmrt_is_filled_with(counters + at, part, 0))
            list_counts(inheritance, counters, base, at, at + part);
    }
}

void pmrt_inheritance_publish(const struct inheritance *inheritance)
{
    __atomic_store_n(&published, inheritance, __ATOMIC_RELEASE);
}

const struct inheritance *pmrt_inheritance(void)
{
    return published;
}

void pmrt_inheritance_free(void)
{
    published = NULL;
    for (size_t i = 0; i < 2; i++) {
        pmrt_release(lists[i].changes, lists[i].allocated);
        lists[i] = (struct inheritance){0};
    }
}
