/* A bit for each unit of the address space, in leaves that are mapped when first needed. */
#include "heap/exclusions.h"

enum {
    WORD_BITS = 64,
    LEAF_UNITS = 1 << 22,
    LEAF_SIZE = LEAF_UNITS / 8,
    LEAF_COUNT = 1 << 14, /* for addresses of 48 bits */
};

static _Atomic uint64_t *_Atomic leaves[LEAF_COUNT];

static _Atomic uint64_t *leaf_of(uintptr_t unit)
{
    return unit / LEAF_UNITS < LEAF_COUNT ? load_acquire(&leaves[unit / LEAF_UNITS]) : NULL;
}

static void add_leaf(uintptr_t unit)
{
    _Atomic uint64_t *leaf = unit / LEAF_UNITS < LEAF_COUNT ? pmh_map_pages(LEAF_SIZE) : NULL;
    _Atomic uint64_t *none = NULL;
    if (leaf && atomic_compare_exchange_strong(&leaves[unit / LEAF_UNITS], &none, leaf))
        pmh_exclude((uintptr_t)leaf, LEAF_SIZE);
    else
        pmh_unmap(leaf, LEAF_SIZE);
}

static void set_bits(uintptr_t start, size_t size, bool value)
{
    const uintptr_t end = size > 0 ? (start + size - 1) / EXCLUSION_UNIT + 1 : 0;
    for (uintptr_t unit = start / EXCLUSION_UNIT, next; unit < end; unit = next) {
        if (value && !leaf_of(unit))
            add_leaf(unit);
        _Atomic uint64_t *const leaf = leaf_of(unit);
        next = smaller(round_up(unit + 1, leaf ? WORD_BITS : LEAF_UNITS), end);
        if (!leaf)
            continue;
        _Atomic uint64_t *const word = &leaf[unit % LEAF_UNITS / WORD_BITS];
        const uint64_t bits = UINT64_MAX >> (WORD_BITS - (next - unit)) << unit % WORD_BITS;
        if (value)
            atomic_fetch_or(word, bits);
        else if (load_relaxed(word) & bits)
            atomic_fetch_and(word, ~bits);
    }
}

void pmh_exclude(uintptr_t start, size_t size)
{
    set_bits(start, size, true);
}

void pmh_forget_exclusion(uintptr_t start, size_t size)
{
    set_bits(start, size, false);
}

bool pmh_is_excluded(uintptr_t address)
{
    const uintptr_t unit = address / EXCLUSION_UNIT;
    _Atomic uint64_t *const leaf = leaf_of(unit);
    return leaf && load_relaxed(&leaf[unit % LEAF_UNITS / WORD_BITS]) >> unit % WORD_BITS & 1;
}
