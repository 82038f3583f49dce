/* Writing a profile, which stays as it is. */
#include "jobs/merge/write.h"
#include "api/handles.h"
#include "api/sized.h"
#include "count/ops/output.h"

#include <limits.h>

enum {
    KNOWN_FLAGS = PM_WRITE_TEXT | PM_WRITE_SPARSE | PM_WRITE_VTABLE_NAMES | PM_WRITE_ALL_HEAP_FIELDS
};

static struct error *choose_output(const struct pm_write_options *options,
                                   struct merge_output *output)
{
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return error_new(ERROR_UNSUPPORTED,
                         "the write flags %#x are unknown to libprofmill " PROFMILL_VERSION,
                         options->flags & ~(uint32_t)KNOWN_FLAGS);
    output->text = options->flags & PM_WRITE_TEXT;
    output->sparse = options->flags & PM_WRITE_SPARSE;
    output->keep_vtable_names = options->flags & PM_WRITE_VTABLE_NAMES;
    output->all_heap_fields = options->flags & PM_WRITE_ALL_HEAP_FIELDS;
    output->threads = (unsigned)MIN(options->threads, UINT_MAX);
    if (!options->llvm_version)
        return NULL;
    if (output->text)
        return error_new(ERROR_USAGE, "llvm_version does not apply to PM_WRITE_TEXT");
    return profile_output_release(options->llvm_version, &output->release);
}

static struct error *write_profile(const struct pm_profile *profile, const char *path,
                                   const struct pm_write_options *given)
{
    struct pm_write_options options = {0};
    TRY(sized_import(&options, sizeof(options), given));
    struct merge_output output = {0};
    TRY(choose_output(&options, &output));
    const struct warnings warnings = {.emit = options.warn, .context = options.warn_context};
    return merge_write(&profile->sum, &output, path, &warnings);
}

struct pm_error *pm_profile_write(const struct pm_profile *profile, const char *path,
                                  const struct pm_write_options *options)
{
    return public_error(write_profile(profile, path, options));
}
