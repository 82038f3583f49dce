#include "format/readers.h"

#include "format/counts.h"
#include "format/heap_indexed.h"
#include "format/indexed.h"
#include "format/release.h"

/* The releases that brought what no version number stands for. */
enum {
    FIRST_WITH_EXTENSIBLE_SAMPLES = 10,
    FIRST_WITH_SAMPLE_CONTEXTS = 14,
    FIRST_WITH_TEXT_COVERAGE = 19,
    FIRST_WITH_HEAP_YAML = 20,
    FIRST_WITH_SAMPLE_VTABLES = 22,
};

static struct release_range from(unsigned one, unsigned other)
{
    return (struct release_range){one > other ? one : other, 0};
}

struct release_range readers_of_raw(unsigned version)
{
    const struct release *const first = release_first_with_raw(version);
    if (first->raw_version != version)
        return (struct release_range){0};
    return (struct release_range){first->llvm, release_last_with_raw(version)->llvm};
}

struct release_range readers_of_indexed(unsigned version, uint64_t variant)
{
    if (version < INDEXED_VERSION_FIRST || version > INDEXED_VERSION_LAST)
        return (struct release_range){0};
    return from(release_first_with_indexed(version)->llvm,
                release_first_with_variant(variant)->llvm);
}

struct release_range readers_of_text(uint64_t variant, bool has_bitmaps, bool has_vtables)
{
    unsigned version = has_bitmaps ? INDEXED_BITMAPS : INDEXED_VERSION_FIRST;
    if (has_vtables)
        version = INDEXED_VTABLES;
    return from(readers_of_indexed(version, variant).first,
                variant & VARIANT_BYTE_COVERAGE ? FIRST_WITH_TEXT_COVERAGE : 0);
}

/* Until version 3, each release dropped the version before. */
struct release_range readers_of_heap_raw(uint64_t version)
{
    const unsigned first = heap_release_of_raw(version);
    if (version == 1)
        return (struct release_range){14, 15};
    return (struct release_range){first, version == 2 ? first : 0};
}

struct release_range readers_of_heap_yaml(void)
{
    return from(FIRST_WITH_HEAP_YAML, 0);
}

struct release_range readers_of_samples(bool is_extensible, bool is_plain, bool has_vtables)
{
    if (has_vtables || !is_plain)
        return from(FIRST_WITH_SAMPLE_CONTEXTS, has_vtables ? FIRST_WITH_SAMPLE_VTABLES : 0);
    return from(release_first_with_variant(0)->llvm,
                is_extensible ? FIRST_WITH_EXTENSIBLE_SAMPLES : 0);
}
