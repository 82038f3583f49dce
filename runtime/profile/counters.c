/* Plain loops are so on purpose: the compiler vectorizes them. */
#include "profile/counters.h"

#include "profile/values.h"

PMRT_OPTIONAL(pmrt_reset_values);

enum {
    LINE = 64,
    STRIDE = 256,
    PAGE = 4096,
};

typedef uint64_t counter_pair __attribute__((vector_size(16), aligned(1), may_alias));

struct counting_state pmrt_counting;

#define BIASED(section, bias) \
    ((uint8_t *)((intptr_t)(section).start + (PMRT_IS_LINKED(bias) ? (bias) : 0)))

uint8_t *pmrt_live_counters(const struct module *module)
{
    pmrt_announce(COUNTERS_WILL_BE_READ);
    return BIASED(module->counters, __llvm_profile_counter_bias);
}

uint8_t *pmrt_live_bitmap(const struct module *module)
{
    return BIASED(module->bitmap, __llvm_profile_bitmap_bias);
}

bool pmrt_is_filled_with(const uint8_t *bytes, size_t size, uint8_t byte)
{
    const uint64_t word = byte * UINT64_C(0x0101010101010101);
    uint64_t differences = 0;
    size_t at = 0;
    for (; at + STRIDE <= size && !differences; at += STRIDE)
        for (size_t i = 0; i < STRIDE; i += 8)
            differences |= load_u64(bytes + at + i) ^ word;
    for (; at < size && !differences; at++)
        differences = bytes[at] ^ byte;
    return !differences;
}

void pmrt_fill(uint8_t *bytes, size_t size, uint8_t byte)
{
    for (size_t at = 0; at < size; at += STRIDE) {
        const size_t part = size - at < STRIDE ? size - at : STRIDE;
        if (!pmrt_is_filled_with(bytes + at, part, byte))
            __builtin_memset(bytes + at, byte, part);
    }
}

void pmrt_copy_to_zeroed(uint8_t *to, const uint8_t *from, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE) {
        const size_t part = size - at < PAGE ? size - at : PAGE;
        if (!pmrt_is_filled_with(from + at, part, 0))
            __builtin_memcpy(to + at, from + at, part);
    }
}

static void add_counts(uint8_t *sum, const uint8_t *left, const uint8_t *right, size_t size)
{
    size_t at = 0;
    for (; at + LINE <= size; at += LINE) {
        /* The processor's own prefetching stops at the end of each page. */
        __builtin_prefetch(right + at + PAGE);
#pragma GCC unroll 4
        for (size_t i = at; i < at + LINE; i += sizeof(counter_pair))
            *(counter_pair *)(sum + i) =
                *(const counter_pair *)(left + i) + *(const counter_pair *)(right + i);
    }
    for (; at + 8 <= size; at += 8)
        store_u64(sum + at, load_u64(left + at) + load_u64(right + at));
}

void pmrt_add_counters(const struct module *module, uint8_t *sum, const uint8_t *left,
                       const uint8_t *right, size_t size)
{
    if (module->version & VARIANT_BYTE_COVERAGE)
        for (size_t i = 0; i < size; i++)
            sum[i] = left[i] & right[i];
    else
        add_counts(sum, left, right, size);
}

void pmrt_add_bitmaps(uint8_t *sum, const uint8_t *left, const uint8_t *right, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum[i] = left[i] | right[i];
}

void pmrt_subtract_counters(const struct module *module, uint8_t *difference, const uint8_t *now,
                            const uint8_t *before, size_t size)
{
    if (module->version & VARIANT_BYTE_COVERAGE) {
        for (size_t i = 0; i < size; i++)
            difference[i] = now[i] == before[i] ? 0xff : now[i];
        return;
    }
    /* Threads that race on a counter can set it back. */
    for (size_t at = 0; at < size; at += 8) {
        const uint64_t later = load_u64(now + at), earlier = load_u64(before + at);
        store_u64(difference + at, later > earlier ? later - earlier : 0);
    }
}

void pmrt_reset(void)
{
    const struct module module = pmrt_own_module();
    pmrt_announce(COUNTERS_ARE_DISCARDED);
    if (!pmrt_counting.pooled && pmrt_counting.earlier) {
        __builtin_memcpy(pmrt_live_counters(&module), pmrt_counting.earlier, module.counters.size);
    } else if (!pmrt_counting.pooled) {
        pmrt_fill(pmrt_live_counters(&module), module.counters.size, blank_byte(&module));
        pmrt_fill(pmrt_live_bitmap(&module), module.bitmap.size, 0);
    }
    if (PMRT_IS_LINKED(pmrt_reset_values))
        pmrt_reset_values();
    pmrt_counting.resets++;
    pmrt_counting.dumped = false;
    pmrt_announce(COUNTERS_WERE_RESET);
}
