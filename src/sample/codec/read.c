/* Tells the encodings of sample profiles apart, and hands each to its reader. */
#include "base/file.h"
#include "common/file_kind.h"
#include "sample/codec/encodings.h"

enum sample_encoding sample_encoding_of(struct span contents)
{
    if (span_starts_with(contents, SPAN(SAMPLE_GCC_MAGIC)) &&
        memchr(contents.data, 0, contents.size))
        return SAMPLE_GCC;
    struct cursor in = cursor_of(contents);
    const uint64_t magic = cursor_uleb128(&in);
    if (magic == SAMPLE_MAGIC_BINARY || magic == SAMPLE_MAGIC_COMPACT)
        return SAMPLE_BINARY;
    return magic == SAMPLE_MAGIC_EXTENSIBLE ? SAMPLE_EXTENSIBLE : SAMPLE_TEXT;
}

struct error *sample_read(struct span contents, struct sample_profile *profile,
                          struct summary *summary)
{
    if (file_kind_of(contents) == FILE_PERF_DATA)
        return error_note(error_new(ERROR_UNSUPPORTED, "not a sample profile, but %s",
                                    file_kind_name(FILE_PERF_DATA)),
                          PERF_DATA_WAY_OUT);
    switch (sample_encoding_of(contents)) {
    case SAMPLE_EXTENSIBLE:
        return sample_extensible_read(contents, profile, summary);
    case SAMPLE_BINARY:
        return sample_binary_read(contents, profile, summary);
    case SAMPLE_GCC:
        return sample_gcc_read(contents, profile);
    default:
        return sample_text_read(contents, profile);
    }
}

struct error *sample_file_load(struct sample_file *file, const char *path,
                               const struct warnings *warnings)
{
    AUTO(file) input = {0};
    TRY(file_load(&input, path));
    TRY(error_context(sample_read(input.contents, &file->profile, &file->summary), "%s", path));
    TRY(sample_profile_normalize(&file->profile, warnings));
    if (file->summary.entries.count)
        return NULL;
    summary_destroy(&file->summary);
    file->summary = (struct summary){0};
    return sample_profile_summarize(&file->profile, &file->summary);
}

void sample_file_destroy(struct sample_file *file)
{
    sample_profile_destroy(&file->profile);
    summary_destroy(&file->summary);
}
