#include "jobs/merge/merge_file.h"

#include "common/file_kind.h"
#include "count/codec/profile_read.h"

static struct error *add_counts_beside_heap(struct merger *counts, struct span contents,
                                            uint64_t weight, const char *source)
{
    AUTO(profile) profile = {0};
    TRY(error_context(profile_read(contents, &profile), "%s", source));
    /* The version tells clang how functions were hashed, so a file without any has no say in it. */
    if (!profile.functions.count)
        profile.origin.indexed_versions = 0;
    return merger_add_profile(counts, &profile, weight, source);
}

struct error *merge_file(struct merger *counts, struct heap_loader *heap, const struct file *file,
                         uint64_t weight, const char *source)
{
    if (!heap_recognize(file->contents))
        return merger_add(counts, file->contents, weight, source);
    AUTO(heap_profile) part = {0};
    TRY(heap_loader_read(heap, file, source, &part));
    if (file_kind_of(file->contents) == FILE_INDEXED)
        TRY(add_counts_beside_heap(counts, file->contents, weight, source));
    return heap_loader_add(heap, &part, weight);
}
