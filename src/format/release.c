#include "format/release.h"

#include "format/counts.h"

#include <stddef.h>

#define VARIANTS_9 (VARIANT_IR | VARIANT_CONTEXT_SENSITIVE)
#define VARIANTS_12 (VARIANTS_9 | VARIANT_ENTRY_FIRST)
#define VARIANTS_14 (VARIANTS_12 | VARIANT_CORRELATED | VARIANT_BYTE_COVERAGE | VARIANT_ENTRY_ONLY)
#define VARIANTS_15 (VARIANTS_14 | VARIANT_HEAP)
#define VARIANTS_17 (VARIANTS_15 | VARIANT_TEMPORAL)
#define VARIANTS_20 (VARIANTS_17 | VARIANT_LOOP_ENTRIES)

/* clang-format off */
static const struct release releases[] = {
    /* LLVM, raw, indexed */
    { 9,  4,  5, VARIANTS_9},
    {10,  5,  5, VARIANTS_9},
    {11,  5,  6, VARIANTS_9},
    {12,  5,  7, VARIANTS_12},
    {13,  7,  7, VARIANTS_12},
    {14,  8,  7, VARIANTS_14},
    {15,  8,  8, VARIANTS_15},
    {16,  8,  9, VARIANTS_15},
    {17,  8, 10, VARIANTS_17},
    {18,  9, 11, VARIANTS_17},
    {19, 10, 12, VARIANTS_17},
    {20, 10, 12, VARIANTS_20},
    {21, 10, 12, VARIANTS_20},
    {22, 10, 13, VARIANTS_20},
    {23, 11, 14, VARIANTS_20},
};
/* clang-format on */

static const struct release *const last = &releases[sizeof(releases) / sizeof(releases[0]) - 1];

const struct release *release_find(uint64_t llvm)
{
    for (const struct release *release = releases; release <= last; release++)
        if (release->llvm == llvm)
            return release;
    return NULL;
}

const struct release *release_first_with_raw(unsigned raw_version)
{
    const struct release *release = releases;
    while (release < last && release->raw_version < raw_version)
        release++;
    return release;
}

const struct release *release_last_with_raw(unsigned raw_version)
{
    const struct release *release = last;
    while (release > releases && release->raw_version > raw_version)
        release--;
    return release;
}

const struct release *release_first_with_variant(uint64_t variant)
{
    const struct release *release = releases;
    while (release < last && (variant & ~release->variants))
        release++;
    return release;
}

const struct release *release_first_with_indexed(unsigned indexed_version)
{
    const struct release *release = releases;
    while (release < last && release->indexed_version < indexed_version)
        release++;
    return release;
}
