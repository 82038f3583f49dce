/*
 * Translates addresses between two runs of a module. Within a program, all move by one distance.
 * A library's record may instead name another module's copy of its function, so there, and between
 * builds, an address is translated through the record that names it.
 */
#include "common/arithmetic.h"
#include "profile/value_list.h"

enum {
    FILTER_BITS = 1 << 15
};

/*
 * The addresses to look up, sorted, in `value`, with their translations in `count`. There
 * are few beside the records, so one pass over the records looks each record up among them.
 */
static size_t first_at_or_above(struct value_list addresses, uint64_t address)
{
    size_t low = 0, high = addresses.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (addresses.items[middle].value < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void sift_down(struct value_count *heap, size_t at, size_t count)
{
    const uint64_t moving = heap[at].value;
    for (size_t child; (child = at * 2 + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].value > heap[child].value;
        if (heap[child].value <= moving)
            break;
        heap[at].value = heap[child].value;
    }
    heap[at].value = moving;
}

/* A heap sort: qsort may call malloc. */
static void sort_by_value(struct value_list list)
{
    for (size_t i = list.count / 2; i-- > 0;)
        sift_down(list.items, i, list.count);
    for (size_t end = list.count; end-- > 1;) {
        const uint64_t largest = list.items[0].value;
        list.items[0].value = list.items[end].value;
        list.items[end].value = largest;
        sift_down(list.items, 0, end);
    }
}

static struct shift shift_between(const struct module *module, struct placement from,
                                  struct placement to)
{
    const struct pmrt_segments segments = pmrt_own_segments();
    uint64_t start = UINT64_MAX, end = 0;
    bool is_program = false;
    for (const Elf64_Phdr *at = segments.headers; at < segments.headers + segments.count; at++) {
        is_program |= at->p_type == PT_INTERP;
        if (at->p_type == PT_LOAD) {
            start = start < at->p_vaddr ? start : at->p_vaddr;
            end = at->p_vaddr + at->p_memsz;
        }
    }
    if (!is_program || !from.anchor || !to.anchor)
        return (struct shift){0};
    const uint64_t bias = segments.load_bias + (from.anchor - (uintptr_t)module->names.start);
    return (struct shift){bias + start, end - start, to.anchor - from.anchor};
}

static bool is_address(const struct value_count *item)
{
    return item->kind != VALUE_MEMOP_SIZE && item->value != 0;
}

static bool needs_record(const struct value_count *item, struct shift shift)
{
    return is_address(item) && item->value - shift.start >= shift.size;
}

/* Most repeats are dropped. Those that stay do no harm. */
static void gather_addresses(struct value_list *addresses, struct value_list list,
                             struct shift shift)
{
    uint64_t recent[64] = {0};
    for (const struct value_count *item = list.items; item < list.items + list.count; item++) {
        uint64_t *seen = &recent[hash_below(64, item->value)];
        if (needs_record(item, shift) && *seen != item->value)
            addresses->items[addresses->count++] =
                (struct value_count){.value = *seen = item->value};
    }
    sort_by_value(*addresses);
}

static void translate_range(struct value_list addresses, uint64_t from, uint64_t size, uint64_t to)
{
    for (size_t i = first_at_or_above(addresses, from);
         i < addresses.count && addresses.items[i].value - from < size; i++)
        addresses.items[i].count = to ? to + (addresses.items[i].value - from) : 0;
}

static void translate_functions(struct value_list addresses, uint8_t *filter, size_t count,
                                const struct record *from, const struct record *to)
{
    for (size_t i = 0; i < addresses.count; i++) {
        const size_t bit = hash_below(FILTER_BITS, addresses.items[i].value);
        filter[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t address = FIELD(from + i, function);
        const size_t bit = hash_below(FILTER_BITS, address);
        if (filter[bit / 8] >> bit % 8 & 1)
            translate_range(addresses, address, 1, FIELD(to + i, function));
    }
}

/* `addresses` has room for the filter behind its items. */
static void look_up(struct value_list addresses, const struct module *module, struct placement from,
                    struct placement to)
{
    translate_functions(addresses, (uint8_t *)(addresses.items + addresses.count),
                        record_count(module), from.records, to.records);
    for (size_t i = 0; i < vtable_count(module->vtables); i++)
        translate_range(addresses, FIELD(from.vtables + i, address), FIELD(from.vtables + i, size),
                        FIELD(to.vtables + i, address));
}

bool pmrt_plan_translation(struct translation *translation, struct value_list list,
                           const struct module *module, struct placement from, struct placement to)
{
    *translation = (struct translation){.shift = shift_between(module, from, to)};
    size_t wanted = 0;
    for (size_t i = 0; i < list.count; i++)
        wanted += needs_record(&list.items[i], translation->shift);
    if (wanted == 0)
        return true;
    const size_t filter_items = FILTER_BITS / 8 / sizeof(*list.items) + 1;
    if (!pmrt_reserve_values(&translation->others, wanted + filter_items))
        return false;
    gather_addresses(&translation->others, list, translation->shift);
    look_up(translation->others, module, from, to);
    return true;
}

uint64_t pmrt_translate(const struct translation *translation, const struct value_count *item)
{
    const struct value_list *others = &translation->others;
    if (needs_record(item, translation->shift))
        return others->items[first_at_or_above(*others, item->value)].count;
    return item->value + (is_address(item) ? translation->shift.distance : 0);
}

bool pmrt_translate_values(struct value_list list, const struct module *module,
                           struct placement from, struct placement to)
{
    struct translation translation;
    if (!pmrt_plan_translation(&translation, list, module, from, to))
        return false;
    for (size_t i = 0; i < list.count; i++)
        list.items[i].value = pmrt_translate(&translation, &list.items[i]);
    pmrt_release_values(&translation.others);
    return true;
}
