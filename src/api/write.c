/* Writing a profile, which stays as it is. */
#include "api/handles.h"
#include "api/sized.h"
#include "base/file.h"
#include "count/ops/edit.h"
#include "jobs/merge/heap_output.h"

#include <limits.h>

enum {
    KNOWN_FLAGS = PM_WRITE_TEXT | PM_WRITE_SPARSE | PM_WRITE_VTABLE_NAMES | PM_WRITE_ALL_HEAP_FIELDS
};

static struct error *choose_output(const struct pm_write_options *options,
                                   struct profile_output *output)
{
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return error_new(ERROR_UNSUPPORTED,
                         "the write flags %#x are unknown to libprofmill " PROFMILL_VERSION,
                         options->flags & ~(uint32_t)KNOWN_FLAGS);
    output->text = options->flags & PM_WRITE_TEXT;
    output->indexed.threads = (unsigned)MIN(options->threads, UINT_MAX);
    if (!options->llvm_version)
        return NULL;
    if (output->text)
        return error_new(ERROR_USAGE, "llvm_version does not apply to PM_WRITE_TEXT");
    return profile_output_release(options->llvm_version, &output->release);
}

static struct error *write_parts(const struct profile *counts, const struct heap_profile *sites,
                                 const char *path, const struct pm_write_options *options)
{
    const struct warnings warnings = {options->warn, options->warn_context};
    struct profile_output output = {0};
    TRY(choose_output(options, &output));
    struct heap_output heap = {
        .profile = sites,
        .fields = options->flags & PM_WRITE_ALL_HEAP_FIELDS ? HEAP_ALL_FIELDS : HEAP_HINT_FIELDS,
    };
    if (sites->origin.runs)
        TRY(heap_output_attach(&heap, counts, &output, &warnings));
    AUTO(buffer) bytes = {0};
    TRY(profile_encode(counts, &output, &warnings, &bytes));
    return file_replace_with_buffer(path, &bytes);
}

static struct error *write_profile(const struct pm_profile *profile, const char *path,
                                   const struct pm_write_options *given)
{
    struct pm_write_options options = {0};
    TRY(sized_import(&options, sizeof(options), given));
    struct profile view = profile->counts; /* owns nothing */
    if (!(options.flags & PM_WRITE_VTABLE_NAMES))
        view.vtables = (struct symbols){0};
    AUTO_FREE struct function *functions = NULL;
    if ((options.flags & PM_WRITE_SPARSE) && view.functions.count) {
        const size_t size = view.functions.count * sizeof(*functions);
        TRY_ALLOC(functions = malloc(size));
        view.functions.items = memcpy(functions, view.functions.items, size);
        profile_drop_idle(&view);
    }
    return write_parts(&view, &profile->heap, path, &options);
}

struct pm_error *pm_profile_write(const struct pm_profile *profile, const char *path,
                                  const struct pm_write_options *options)
{
    return public_error(write_profile(profile, path, options));
}
