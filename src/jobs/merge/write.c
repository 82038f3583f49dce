#include "jobs/merge/write.h"

#include "count/ops/edit.h"
#include "jobs/merge/heap_output.h"
#include "output/terminal.h"

struct error *merge_encode(const struct merge_result *result, const struct merge_output *output,
                           struct buffer *bytes, const struct warnings *warnings)
{
    struct profile counts = result->counts; /* a view, which owns nothing */
    if (!output->keep_vtable_names)
        counts.vtables = (struct symbols){0};
    AUTO_FREE struct function *functions = NULL;
    if (output->sparse && counts.functions.count) {
        const size_t size = counts.functions.count * sizeof(*functions);
        TRY_ALLOC(functions = malloc(size));
        counts.functions.items = memcpy(functions, counts.functions.items, size);
        profile_make_sparse(&counts);
    }

    struct profile_output encoding = {
        .text = output->text, .release = output->release, .indexed.threads = output->threads};
    struct heap_output heap = {
        .profile = &result->heap,
        .layout = output->heap_layout,
        .fields = output->all_heap_fields ? HEAP_ALL_FIELDS : HEAP_HINT_FIELDS,
    };
    if (result->heap.origin.runs)
        TRY(heap_output_attach(&heap, &counts, &encoding, warnings));
    return profile_encode(&counts, &encoding, warnings, bytes);
}

struct error *merge_write(const struct merge_result *result, const struct merge_output *output,
                          const char *path, const struct warnings *warnings)
{
    AUTO(buffer) bytes = {0};
    TRY(merge_encode(result, output, &bytes, warnings));
    return terminal_write_plain(path, &bytes);
}
