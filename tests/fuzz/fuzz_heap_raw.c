/*
 * Reads a raw heap profile as the reports do. They keep frames that no binary explains, so every
 * stack reaches the model. The search for binaries is kept to a folder that does not exist.
 */
#include "heap_checks.h"

/* The loader would open whatever file the input names. */
static struct error *load_without_paths(struct span bytes, struct heap_profile *profile)
{
    static const char *const nowhere = "/dev/null";
    const struct heap_load_options options = {.search = {.folders = &nowhere, .folder_count = 1},
                                              .detail = HEAP_DETAIL_SOURCE,
                                              .warnings = &no_warnings};
    AUTO(heap_raw) raw = {0};
    TRY(heap_raw_open(&raw, bytes));
    vector_for_each(dump, &raw.dumps)
        vector_for_each(segment, &dump->segments)
            segment->path = NULL;
    AUTO(heap_loader) loader = {0};
    AUTO(heap_profile) part = {0};
    TRY(heap_loader_begin(&loader, &options));
    TRY(heap_loader_read_raw(&loader, &(struct file){.contents = bytes}, "input", &raw, &part));
    TRY(heap_loader_add(&loader, &part, 1));
    return heap_loader_finish(&loader, profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(heap_profile) profile = {0};
    struct error *const error =
        load_without_paths((struct span){(const char *)data, size}, &profile);
    if (!error)
        check_round_trip(&profile, HEAP_INDEXED_DEFAULT_VERSION);
    error_free(error);
    return 0;
}
