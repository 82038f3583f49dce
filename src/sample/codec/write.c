/* Checks that an encoding can hold a sample profile, and fits the profile to a size limit. */
#include "sample/codec/encodings.h"

#include <inttypes.h>
#include <math.h>

static struct error *check_encoding(const struct sample_profile *profile,
                                    const struct sample_write_options *options)
{
    const struct sample_traits traits = profile->traits;
    if (options->encoding == SAMPLE_GCC)
        return error_note(error_new(ERROR_UNSUPPORTED, "--gcc: that encoding is only read"),
                          "clang reads --extbinary, the default");
    if (options->encoding == SAMPLE_BINARY && (traits.contexts || traits.probes))
        return error_note(error_new(ERROR_UNSUPPORTED, "--binary cannot hold %s",
                                    traits.contexts ? "calling contexts" : "pseudo probes"),
                          "use --extbinary or --text");
    if (options->encoding == SAMPLE_EXTENSIBLE && options->split && traits.contexts)
        return error_note(
            error_new(ERROR_UNSUPPORTED, "--split-layout has no section for calling contexts"),
            "add --convert-sample-profile-layout=nest");
    return NULL;
}

static struct error *warn_of_omissions(const struct sample_profile *profile,
                                       enum sample_encoding encoding,
                                       const struct warnings *warnings)
{
    if (encoding == SAMPLE_EXTENSIBLE)
        return NULL;
    if (profile->symbols.list.count)
        warning(warnings, "the profile symbol list is left out: only --extbinary holds one");
    if (profile->traits.flow_sensitive)
        warning(warnings, "only --extbinary records that discriminators are flow-sensitive");
    if (encoding == SAMPLE_BINARY && profile->traits.preinlined)
        warning(warnings, "inlining decisions are left out: --binary cannot hold attributes");
    if (encoding == SAMPLE_TEXT && !sample_profile_has_md5_names(profile))
        return NULL;
    AUTO(sample_name_table) names = {0};
    TRY(sample_name_table_build(&names, profile));
    if (encoding == SAMPLE_BINARY && names.has_vtables)
        warning(warnings, "vtable counts are left out: --binary cannot hold them");
    if (names.list.count && names.list.items[0]->is_md5)
        warning(warnings, "MD5 names become digits, in which clang finds no function: only "
                          "--extbinary keeps them");
    return NULL;
}

static struct error *encode(const struct sample_profile *profile,
                            const struct sample_write_options *options, struct buffer *out)
{
    out->size = 0;
    switch (options->encoding) {
    case SAMPLE_TEXT:
        return sample_text_write(profile, options->split, out);
    case SAMPLE_BINARY:
        return sample_binary_write(profile, out);
    default:
        return sample_extensible_write(profile, options, out);
    }
}

/*
 * Cold functions are small, so the count must fall faster than the size: by the square, as in LLVM,
 * so that both keep the same functions. But the hottest is always tried alone before giving up.
 */
static size_t fewer_functions(size_t count, size_t size, uint64_t limit)
{
    const double ratio = (double)limit / (double)size;
    const size_t guess = (size_t)round((double)count * ratio * ratio);
    return MAX(MIN(guess, count - 1), 1);
}

struct error *sample_write(const struct sample_profile *profile,
                           const struct sample_write_options *options,
                           const struct warnings *warnings, struct buffer *out)
{
    TRY(check_encoding(profile, options));
    TRY(warn_of_omissions(profile, options->encoding, warnings));
    struct sample_profile hottest = *profile;
    size_t *const count = &hottest.functions.count;
    TRY(encode(&hottest, options, out));
    while (options->size_limit && out->size > options->size_limit) {
        if (*count <= 1)
            return error_new(ERROR_USAGE,
                             "--output-size-limit=%" PRIu64 " is too small: the least is %zu bytes",
                             options->size_limit, out->size);
        *count = fewer_functions(*count, out->size, options->size_limit);
        TRY(encode(&hottest, options, out));
    }
    if (*count < profile->functions.count)
        warning(warnings, "kept the hottest %zu of %zu functions, to fit %" PRIu64 " bytes", *count,
                profile->functions.count, options->size_limit);
    return NULL;
}
