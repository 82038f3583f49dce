#include "heap/report/show.h"

#include "common/file_kind.h"
#include "heap/codec/indexed_read.h"
#include "heap/codec/yaml_write.h"

struct segments VECTOR_OF(struct heap_segment);

/* The dumps of one process repeat its segments, so they are listed once for each run. */
static struct error *list_segments(const struct heap_raw *raw, struct segments *segments)
{
    for (size_t first = 0; first < raw->dumps.count; first += heap_raw_run_length(raw, first))
        vector_for_each(segment, &raw->dumps.items[first].segments)
            TRY_ALLOC(vector_push(segments, *segment));
    return NULL;
}

static struct error *symbolize(const struct file *file, const char *path,
                               const struct heap_raw *raw, const struct heap_load_options *given,
                               struct heap_profile *profile)
{
    struct heap_load_options options = *given;
    options.detail = HEAP_DETAIL_NAMES;
    options.fields = HEAP_ALL_FIELDS;
    AUTO(heap_loader) loader = {0};
    AUTO(heap_profile) part = {0};
    TRY(heap_loader_begin(&loader, &options));
    TRY(heap_loader_read_raw(&loader, file, path, raw, &part));
    TRY(heap_loader_add(&loader, &part, 1));
    return heap_loader_finish(&loader, profile);
}

static struct error *show_raw(const struct file *file, const char *path,
                              const struct heap_load_options *options, const char *output)
{
    AUTO(heap_raw) raw = {0};
    AUTO(heap_profile) profile = {0};
    AUTO_FREE struct segments segments = {0};
    TRY(error_context(heap_raw_open(&raw, file->contents), "%s", path));
    TRY(error_context(symbolize(file, path, &raw, options, &profile), "%s", path));
    TRY(list_segments(&raw, &segments));
    const struct heap_raw_header_listing header = {raw.dumps.items[0].version, segments.items,
                                                   segments.count};
    return heap_yaml_write_raw(&profile, &header, output);
}

static struct error *show_indexed(const struct file *file, const char *path, const char *output)
{
    struct heap_section section;
    TRY(error_context(heap_section_open(&section, file->contents), "%s", path));
    AUTO(heap_profile) profile = {.fields = section.fields};
    TRY(error_context(heap_section_read(&section, &profile), "%s", path));
    return heap_yaml_write_indexed(&profile, section.layout->has_summary ? &section.summary : NULL,
                                   output);
}

struct error *heap_show(const char *path, const struct heap_load_options *options,
                        const char *output)
{
    AUTO(file) file = {0};
    TRY(file_load(&file, path));
    const enum file_kind kind = file_kind_of(file.contents);
    if (kind == FILE_EMPTY)
        return heap_file_is_empty(path);
    if (kind == FILE_HEAP_RAW)
        return show_raw(&file, path, options, output);
    if (kind != FILE_INDEXED)
        return error_note(error_new(ERROR_UNSUPPORTED,
                                    "%s: not a raw or indexed heap profile, but %s", path,
                                    file_kind_name(kind)),
                          "a program built with -fmemory-profile writes memprof.profraw.PID");
    if (options->binary_count)
        warning(options->warnings, "--profiled-binary has no effect on an indexed profile");
    if (debug_search_was_requested(&options->search))
        warning(options->warnings,
                "--debug-file-directory and --debuginfod have no effect on an indexed profile");
    return show_indexed(&file, path, output);
}
