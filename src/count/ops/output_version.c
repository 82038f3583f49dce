#include "count/ops/output_version.h"

#include "count/model/hashes.h"
#include "format/indexed.h"

/* What only later versions have a place for. */
struct extras {
    size_t with_bitmaps, with_vtables;
};

static struct extras count_extras(const struct profile *profile)
{
    struct extras extras = {0};
    vector_for_each(function, &profile->functions) {
        extras.with_bitmaps += function->bitmap_size > 0;
        extras.with_vtables += function->site_counts[VALUE_VTABLE] > 0;
    }
    return extras;
}

/* Both are 0 if no input had a version. */
static unsigned newest_origin(struct origin origin)
{
    return 31 - (unsigned)__builtin_clz(origin.indexed_versions | 1);
}

static unsigned oldest_origin(struct origin origin)
{
    return origin.indexed_versions ? (unsigned)__builtin_ctz(origin.indexed_versions) : 0;
}

static unsigned written_version(unsigned version)
{
    return MIN(MAX(version, INDEXED_VERSION_FIRST_WRITTEN), INDEXED_VERSION_LAST_WRITTEN);
}

/* Rust's own hashes are long in every release, and its #[no_mangle] functions have plain names. */
static struct large_functions long_hashes(const struct profile *profile)
{
    const struct hash_census census = hash_census_take(profile);
    return census.has_rust ? census.long_of_clang : census.long_hashes;
}

/* LLVM 22 writes its own version even for an older clang's counts, so the hashes have a say too. */
static struct origin examined_origin(const struct profile *profile)
{
    struct origin origin = hashes_examine(profile);
    if (profile->variant & VARIANT_IR || !indexed_has(newest_origin(origin), INDEXED_SHORT_HASHES))
        return origin;
    origin.may_shorten_hashes = true;
    origin.needs_old_version = origin.needs_old_version || long_hashes(profile).count;
    return origin;
}

void output_version_keep_evidence(struct profile *profile)
{
    profile->origin = examined_origin(profile);
}

unsigned output_version_default(const struct profile *profile)
{
    const struct extras extras = count_extras(profile);
    const struct origin origin = examined_origin(profile);
    unsigned version =
        MAX(newest_origin(origin), release_first_with_variant(profile->variant)->indexed_version);
    if (extras.with_bitmaps && !indexed_has(version, INDEXED_BITMAPS))
        version = INDEXED_BITMAPS_PACKED;
    if (extras.with_vtables)
        version = MAX(version, INDEXED_VTABLES);
    if (origin.needs_old_version)
        version = MIN(version, INDEXED_SHORT_HASHES - 1);
    return written_version(version);
}

bool output_version_needs_copies(const struct profile *profile, unsigned version)
{
    return !indexed_has(version, INDEXED_SHORT_HASHES) &&
           examined_origin(profile).may_shorten_hashes;
}

unsigned output_version_of(const struct release *release)
{
    return written_version(release->indexed_version);
}

/* Beside Rust, a plain name is evidence only if short hashes are too many to be chance. */
static struct large_functions short_hashes(const struct profile *profile)
{
    const struct hash_census census = hash_census_take(profile);
    if (census.short_is_no_chance)
        return census.short_hashes;
    if (indexed_has(newest_origin(profile->origin), INDEXED_SHORT_HASHES))
        return census.has_rust ? census.short_of_clang : census.short_hashes;
    return (struct large_functions){0};
}

static void warn_of_hashes(const struct profile *profile, unsigned version, bool is_chosen,
                           const struct warnings *warnings)
{
    const unsigned oldest = oldest_origin(profile->origin);
    if (oldest &&
        indexed_hash_generation(oldest) < indexed_hash_generation(INDEXED_VERSION_FIRST_WRITTEN))
        warning(warnings, "some front-end hashes may come from a clang before 12, and would not "
                          "match in -fprofile-instr-use; llvm-cov is not affected");

    const bool wants_short = indexed_has(version, INDEXED_SHORT_HASHES);
    if (!wants_short && !is_chosen)
        return; /* any short hashes are copied */
    const struct large_functions found = wants_short ? long_hashes(profile) : short_hashes(profile);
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

/* Clang 14 to 17 write the same raw version, and only the last two have a place for binary ids. */
static void warn_of_binary_ids(const struct profile *profile, unsigned version, bool is_chosen,
                               const struct warnings *warnings)
{
    const size_t ids = profile->binary_ids.count;
    if (!ids || indexed_has(version, INDEXED_BINARY_IDS))
        return;
    if (!is_chosen)
        warning_note(
            warnings,
            "indexed version %u, which suits every clang from 14 to 17, cannot hold the %zu "
            "binary id%s; name your clang with --llvm-version, and from 16 on they are kept",
            version, ids, plural(ids));
    else if (indexed_has(newest_origin(profile->origin), INDEXED_BINARY_IDS))
        warning(warnings, "indexed version %u cannot hold the %zu binary id%s", version, ids,
                plural(ids));
}

static void note_older_inputs(const struct profile *profile, unsigned version,
                              const struct warnings *warnings)
{
    const unsigned oldest = written_version(oldest_origin(profile->origin));
    if (oldest < MIN(MIN(version, newest_origin(profile->origin)), INDEXED_SHORT_HASHES - 1))
        warning_note(warnings,
                     "the inputs come from several LLVM releases, and the oldest may not read "
                     "indexed version %u; to write for it, name it with --llvm-version",
                     version);
}

static void warn_of_release(const struct profile *profile, const struct release *release,
                            const struct warnings *warnings)
{
    const uint64_t unknown = profile->variant & ~release->variants;
    if (unknown & VARIANT_BYTE_COVERAGE)
        warning(warnings, "LLVM %u would take single-byte coverage for counts", release->llvm);
    if (unknown & VARIANT_LOOP_ENTRIES)
        warning(warnings, "LLVM %u has no loop-entry counters, so the counts would not match",
                release->llvm);
}

void output_version_warn(const struct profile *profile, unsigned version,
                         const struct release *release, const struct warnings *warnings)
{
    const struct extras extras = count_extras(profile);
    if (profile->functions.count && !(profile->variant & VARIANT_IR))
        warn_of_hashes(profile, version, release, warnings);
    if (extras.with_bitmaps)
        warn_of_bitmaps(profile, extras.with_bitmaps, version, warnings);
    if (extras.with_vtables && !indexed_has(version, INDEXED_VTABLES))
        warning(warnings, "indexed version %u cannot hold the vtable profiles of %zu function%s",
                version, extras.with_vtables, plural(extras.with_vtables));
    const size_t traces = profile->traces.kept.count;
    if (traces && !indexed_has(version, INDEXED_TRACES))
        warning(warnings, "indexed version %u cannot hold the %zu temporal trace%s", version,
                traces, plural(traces));
    warn_of_binary_ids(profile, version, release, warnings);
    if (release)
        warn_of_release(profile, release, warnings);
    else
        note_older_inputs(profile, version, warnings);
}
