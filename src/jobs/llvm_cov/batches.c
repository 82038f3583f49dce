#include "jobs/llvm_cov/batches.h"

#include "base/hash.h"
#include "common/file_kind.h"
#include "count/codec/raw_view.h"

/* 0 if the file does not tell. Whatever is wrong with it shows when it is merged. */
static uint64_t writer_of(const char *path, struct file *file)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    struct error *error = file_load(file, path);
    struct raw_view view = {0};
    if (!error && file_kind_of(file->contents) == FILE_RAW)
        error = raw_view_take(&(struct cursor){.input = file->contents}, &view);
    const uint64_t writer = !error && view.binary_ids.size ? hash_span(view.binary_ids) : 0;
    error_free(error);
    return writer;
}

struct error *profile_batches_make(struct profile_batches *batches, const char *const *paths,
                                   size_t path_count, bool by_binary,
                                   const struct warnings *warnings)
{
    AUTO(inputs) all = {.warnings = warnings};
    for (size_t i = 0; i < path_count; i++)
        TRY(inputs_add(&all, span_of(paths[i]), 1));
    if (path_count && !all.files.count)
        return error_new(ERROR_USAGE, "%s: the folder holds no profile", paths[0]);
    AUTO(map) by_writer = {0};
    AUTO(file) file = {0};
    vector_for_each(input, &all.files) {
        const uint64_t writer =
            by_binary && all.files.count > 1 ? writer_of(input->path, &file) : 0;
        size_t place = batches->count;
        if (!map_find(&by_writer, writer, &place)) {
            TRY_ALLOC(map_add(&by_writer, writer, place));
            TRY_ALLOC(vector_push(batches, (struct profile_batch){.inputs.warnings = warnings,
                                                                  .names_writers = writer != 0}));
        }
        TRY(inputs_add(&batches->items[place].inputs, span_of(input->path), input->weight));
    }
    return NULL;
}

struct error *profile_batch_merge(struct profile_batch *batch, const struct merge_options *options)
{
    if (batch->is_merged)
        return NULL;
    batch->is_merged = true;
    AUTO(merge_job) job = {0};
    TRY(merge_begin(&job, options));
    TRY(merge_add_inputs(&job, &batch->inputs));
    TRY(merge_finish(&job, &batch->merged));
    if (batch->merged.counts.variant & VARIANT_IR)
        warning(options->reading.warnings,
                "%s is from -fprofile-generate, whose counters do not fit coverage mappings",
                batch->inputs.files.items[0].path);
    return NULL;
}

void profile_batches_destroy(struct profile_batches *batches)
{
    vector_for_each(batch, batches) {
        inputs_destroy(&batch->inputs);
        merge_result_destroy(&batch->merged);
    }
    vector_destroy(batches);
}
