/*
 * Clang 19 to 22 write the same raw version, and text has none, but 22 hashes differently: it
 * clears the top four bits. Only large functions show that. A small one's hash is the list of its
 * statement kinds, six bits each, and a large one's is an MD5. So MD5s whose top bits are all clear
 * come from clang 22 or later, or, with a chance of one in 16 each, from an earlier one.
 */
#include "count/ops/output_version.h"

#include "format/indexed.h"

enum {
    LAST_STATEMENT_KIND = 32,
    /* Rust's own hashes mean nothing to clang, and its unmangled names hide among C's. */
    RUST_ALLOWANCE = 2,
};

struct large_functions {
    size_t count;
    struct span example;
};

struct census {
    struct large_functions long_hashes, short_hashes;
    struct large_functions long_of_clang, short_of_clang; /* those that cannot be Rust's */
    bool has_rust;
    size_t with_bitmaps, with_vtables;
};

static bool is_md5(uint64_t hash)
{
    if (hash >> 60)
        return true;
    if (hash >> 42 == 0)
        return false;
    for (; hash; hash >>= 6)
        if (hash % 64 == 0 || hash % 64 > LAST_STATEMENT_KIND)
            return true;
    return false;
}

static bool is_rust_name(struct span name)
{
    const size_t legacy_suffix = sizeof("17h0123456789abcdefE") - 1;
    return span_starts_with(name, SPAN("_R")) ||
           (name.size > legacy_suffix && name.data[name.size - 1] == 'E' &&
            span_starts_with(span_from(name, name.size - legacy_suffix), SPAN("17h")));
}

/* Rust's #[no_mangle] functions have plain names too, but never C++'s or a file before them. */
static bool is_clang_name(struct span name)
{
    return span_starts_with(name, SPAN("_Z")) || memchr(name.data, ':', name.size) ||
           memchr(name.data, ';', name.size);
}

static void count_in(struct large_functions *functions, struct span name)
{
    *functions = (struct large_functions){functions->count + 1, name};
}

static void count_hash(struct census *census, const struct function *function)
{
    if (!is_md5(function->hash))
        return;
    if (is_rust_name(function->name)) {
        census->has_rust = true;
        return;
    }
    const bool is_long = function->hash >> 60;
    count_in(is_long ? &census->long_hashes : &census->short_hashes, function->name);
    if (is_clang_name(function->name))
        count_in(is_long ? &census->long_of_clang : &census->short_of_clang, function->name);
}

static struct census take_census(const struct profile *profile)
{
    struct census census = {0};
    vector_for_each(function, &profile->functions) {
        census.with_bitmaps += function->bitmap_size > 0;
        census.with_vtables += function->site_counts[VALUE_VTABLE] > 0;
        if (!(profile->variant & VARIANT_IR))
            count_hash(&census, function);
    }
    return census;
}

static bool hashes_were_shortened(const struct census *census)
{
    return census->short_hashes.count >
           census->long_hashes.count + (census->has_rust ? RUST_ALLOWANCE : 0);
}

/* One MD5 in 16 is short by chance. Far more than that come from a second compiler. */
static bool some_hashes_were_shortened(const struct census *census)
{
    return hashes_were_shortened(census) ||
           census->short_hashes.count > census->long_hashes.count / 6 + 4;
}

void target_settle_hashes(struct profile *profile)
{
    struct origin *const origin = &profile->origin;
    if (!origin->hashes_undecided)
        return;
    const struct census census = take_census(profile);
    if (hashes_were_shortened(&census))
        origin->indexed_versions |= 1U << INDEXED_SHORT_HASHES;
    origin->hashes_undecided = some_hashes_were_shortened(&census);
}

/* Both are 0 if no input had a version. */
static unsigned newest_origin(const struct profile *profile)
{
    return 31 - (unsigned)__builtin_clz(profile->origin.indexed_versions | 1);
}

static unsigned oldest_origin(const struct profile *profile)
{
    const uint32_t versions = profile->origin.indexed_versions;
    return versions ? (unsigned)__builtin_ctz(versions) : 0;
}

static unsigned written_version(unsigned version)
{
    return MIN(MAX(version, INDEXED_VERSION_FIRST_WRITTEN), INDEXED_VERSION_LAST_WRITTEN);
}

unsigned target_default_version(const struct profile *profile)
{
    const struct census census = take_census(profile);
    unsigned version =
        MAX(newest_origin(profile), release_first_with_variant(profile->variant)->indexed_version);
    if (census.with_bitmaps && !indexed_has(version, INDEXED_BITMAPS))
        version = INDEXED_BITMAPS_PACKED;
    if (census.with_vtables)
        version = MAX(version, INDEXED_VTABLES);
    if (profile->origin.hashes_undecided && hashes_were_shortened(&census))
        version = MAX(version, INDEXED_SHORT_HASHES);
    return written_version(version);
}

unsigned target_version_of(const struct release *release)
{
    return written_version(release->indexed_version);
}

/* Beside Rust, a plain name is evidence only if short hashes are too many to be chance. */
static struct large_functions mismatched_hashes(const struct profile *profile,
                                                const struct census *census, bool wants_short)
{
    if (wants_short)
        return census->has_rust ? census->long_of_clang : census->long_hashes;
    const bool is_evident = some_hashes_were_shortened(census);
    if (indexed_has(newest_origin(profile), INDEXED_SHORT_HASHES))
        return census->has_rust && !is_evident ? census->short_of_clang : census->short_hashes;
    return profile->origin.hashes_undecided && is_evident ? census->short_hashes
                                                          : (struct large_functions){0};
}

static void warn_of_hashes(const struct profile *profile, const struct census *census,
                           unsigned version, const struct warnings *warnings)
{
    const unsigned oldest = oldest_origin(profile);
    if (oldest &&
        indexed_hash_generation(oldest) < indexed_hash_generation(INDEXED_VERSION_FIRST_WRITTEN))
        warning(warnings, "some front-end hashes may come from a clang before 12, and would not "
                          "match in -fprofile-instr-use; llvm-cov is not affected");

    const bool wants_short = indexed_has(version, INDEXED_SHORT_HASHES);
    const struct large_functions found = mismatched_hashes(profile, census, wants_short);
    if (found.count)
        warning(warnings,
                "the front-end hashes of %zu large function%s, such as %.*s, come from %s, and "
                "would not match in -fprofile-instr-use of a version %u profile; llvm-cov is not "
                "affected",
                found.count, plural(found.count), SPAN_ARGS(found.example),
                wants_short ? "a clang before 22" : "clang 22 or later", version);
}

static void warn_of_bitmaps(const struct profile *profile, size_t count, unsigned version,
                            const struct warnings *warnings)
{
    const uint32_t unpacked = 1U << INDEXED_BITMAPS;
    const uint32_t packed = ~0U << INDEXED_BITMAPS_PACKED;
    const uint32_t foreign = indexed_has(version, INDEXED_BITMAPS_PACKED) ? unpacked : packed;
    if (!indexed_has(version, INDEXED_BITMAPS))
        warning(warnings, "indexed version %u cannot hold the MC/DC bitmaps of %zu function%s",
                version, count, plural(count));
    else if (profile->origin.indexed_versions & foreign)
        warning(warnings,
                "LLVM 18 numbers MC/DC test vectors unlike later releases, so some bitmaps would "
                "not match in indexed version %u",
                version);
}

static void warn_of_release(const struct profile *profile, unsigned version,
                            const struct release *release, const struct warnings *warnings)
{
    const size_t ids = profile->binary_ids.count;
    if (ids && !indexed_has(version, INDEXED_BINARY_IDS))
        warning(warnings, "indexed version %u cannot hold the %zu binary id%s", version, ids,
                plural(ids));
    const uint64_t unknown = profile->variant & ~release->variants;
    if (unknown & VARIANT_BYTE_COVERAGE)
        warning(warnings, "LLVM %u would take single-byte coverage for counts", release->llvm);
    if (unknown & VARIANT_LOOP_ENTRIES)
        warning(warnings, "LLVM %u has no loop-entry counters, so the counts would not match",
                release->llvm);
}

void target_warn(const struct profile *profile, unsigned version, const struct release *release,
                 const struct warnings *warnings)
{
    const struct census census = take_census(profile);
    if (profile->functions.count && !(profile->variant & VARIANT_IR))
        warn_of_hashes(profile, &census, version, warnings);
    if (census.with_bitmaps)
        warn_of_bitmaps(profile, census.with_bitmaps, version, warnings);
    if (census.with_vtables && !indexed_has(version, INDEXED_VTABLES))
        warning(warnings, "indexed version %u cannot hold the vtable profiles of %zu function%s",
                version, census.with_vtables, plural(census.with_vtables));
    const size_t traces = profile->traces.kept.count;
    if (traces && !indexed_has(version, INDEXED_TRACES))
        warning(warnings, "indexed version %u cannot hold the %zu temporal trace%s", version,
                traces, plural(traces));
    if (release)
        warn_of_release(profile, version, release, warnings);
}
