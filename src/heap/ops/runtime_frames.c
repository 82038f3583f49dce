#include "heap/ops/runtime_frames.h"

static const char *const own_prefixes[] = {
    "__interceptor_", "___interceptor_",  "__memprof_",
    "_ZN9__memprof",  "_ZN11__sanitizer", "_ZL20memprof_thread_start",
};

/* Programs may define these too: operator new and operator new[]. */
static const char *const replaceable_prefixes[] = {"_Znw", "_Zna"};

static const char *const entry_files[] = {
    "memprof_malloc_linux.cpp",
    "memprof_new_delete.cpp",
    "memprof_interceptors.cpp",
};

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

bool heap_runtime_has_function(const char *function)
{
    return starts_with_any(function, own_prefixes, ARRAY_SIZE(own_prefixes));
}

static bool is_entry_file(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(entry_files); i++)
        if (strcmp(name, entry_files[i]) == 0)
            return true;
    return false;
}

/* The runtime's sources lie in a folder "memprof", unless the compiler was given a bare name. */
static bool is_in_runtime_folder(struct source_file file)
{
    const char *const name = basename(file.name);
    if (name == file.name)
        return !file.folder || strcmp(basename(file.folder), "memprof") == 0;
    const size_t length = (size_t)(name - 1 - file.name);
    const char *const slash = memrchr(file.name, '/', length);
    return span_starts_with(span_of(slash ? slash + 1 : file.name), SPAN("memprof/"));
}

bool heap_runtime_has_frames(const struct source_frames *frames)
{
    const struct source_frame *const outermost = &frames->items[frames->count - 1];
    if (heap_runtime_has_function(outermost->function))
        return true;
    const bool is_new = starts_with_any(outermost->function, replaceable_prefixes,
                                        ARRAY_SIZE(replaceable_prefixes));
    vector_for_each(frame, frames)
        if (frame->file.name && is_entry_file(basename(frame->file.name)) &&
            (is_new || is_in_runtime_folder(frame->file)))
            return true;
    return false;
}
