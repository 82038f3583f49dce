#include "count/ops/output.h"

#include "count/codec/text_write.h"
#include "count/ops/output_version.h"

#include <inttypes.h>

struct error *profile_output_release(uint64_t llvm, const struct release **release)
{
    *release = llvm >= RELEASE_FIRST_WRITTEN ? release_find(llvm) : NULL;
    if (*release)
        return NULL;
    return error_new(ERROR_USAGE, "cannot write for LLVM %" PRIu64 ", only for %d to %d", llvm,
                     RELEASE_FIRST_WRITTEN, RELEASE_LAST);
}

static size_t count_nameless(const struct profile *profile, enum value_kind kind,
                             const struct symbols *names)
{
    size_t count = 0;
    vector_for_each(function, &profile->functions) {
        for (size_t i = 0; i < function->site_counts[kind]; i++) {
            const struct value_site *const site = function_site(function, kind, i);
            for (uint32_t j = 0; j < site->count; j++)
                count += site->items[j].value && !symbols_find(names, site->items[j].value);
        }
    }
    return count;
}

static struct error *encode_text(const struct profile *profile, const struct warnings *warnings,
                                 struct buffer *out)
{
    AUTO(symbols) names = {0};
    TRY(profile_names(profile, &names));
    TRY(text_check_names(profile, &names));
    const size_t targets = count_nameless(profile, VALUE_CALL_TARGET, &names);
    if (targets)
        warning(warnings, "text cannot name %zu call target%s without a record in the profile",
                targets, plural(targets));
    if (count_nameless(profile, VALUE_VTABLE, &names))
        warning(warnings, "text names vtables only if every merge had --keep-vtable-symbols");
    if (profile->variant & VARIANT_ENTRY_ONLY)
        warning(warnings, "text cannot say that the coverage is of function entries only");
    text_write(out, profile, &names);
    return buffer_check(out);
}

static struct error *encode_indexed(const struct profile *profile,
                                    const struct profile_output *output,
                                    const struct warnings *warnings, struct buffer *out)
{
    const struct release *const release = output->release;
    struct indexed_options options = output->indexed;
    options.version = release ? output_version_of(release)
                              : MAX(options.version, output_version_default(profile));
    options.copies_hashes = !release && output_version_needs_copies(profile, options.version);
    output_version_warn(profile, options.version, release, warnings);

    /* Older releases would take this flag for part of the version number. */
    struct profile flagged = *profile;
    if (release)
        flagged.variant &= release->variants | ~VARIANT_LOOP_ENTRIES;
    return indexed_write(&flagged, &options, out);
}

struct error *profile_encode(const struct profile *profile, const struct profile_output *output,
                             const struct warnings *warnings, struct buffer *out)
{
    if (profile->has_gpu_uniformity)
        warning(warnings, "GPU uniform counters are not carried over; all other counts are");
    return output->text ? encode_text(profile, warnings, out)
                        : encode_indexed(profile, output, warnings, out);
}
