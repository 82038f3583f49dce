#include "count/codec/profile_read.h"

#include "common/file_kind.h"
#include "common/llvm_phrase.h"
#include "common/profile_file.h"

static const char *way_out(enum file_kind kind)
{
    switch (kind) {
    case FILE_EMPTY:
    case FILE_ZEROS:
        return "the program was killed, or the disk was full, before the profile was written";
    case FILE_HEAP_RAW:
        return "'profmill heap report' reads it; so do 'show --memory' and 'merge', given "
               "--profiled-binary";
    case FILE_SAMPLE_BINARY:
        return "--sample reads it";
    case FILE_ELF:
        return "pass the .profraw files that the program writes when it runs";
    case FILE_GZIP:
        return "unpack it with gunzip";
    case FILE_GCOV:
        return "gcov and 'llvm-cov gcov' read it";
    case FILE_PERF_DATA:
        return PERF_DATA_WAY_OUT;
    default:
        return "count profiles are raw (.profraw), indexed (.profdata) or text";
    }
}

static struct error *read_any(struct span contents, struct raw_reading raw, struct profile *profile)
{
    const enum file_kind kind = file_kind_of(contents);
    switch (kind) {
    case FILE_RAW:
        return raw_read(contents, raw, profile);
    case FILE_INDEXED:
        return indexed_read(contents, NULL, profile);
    case FILE_TEXT:
        return text_read(contents, profile);
    default:
        return error_note(
            error_new(ERROR_UNSUPPORTED, "not a count profile, but %s", file_kind_name(kind)), "%s",
            way_out(kind));
    }
}

static struct error *name_file(struct error *error, struct span contents, const char *path)
{
    return add_llvm_phrase(error_context(error, "%s", path), contents, path);
}

struct error *profile_read(struct span contents, struct profile *profile)
{
    return read_any(contents, (struct raw_reading){0}, profile);
}

struct error *profile_read_named(struct span contents, const char *path, struct profile *profile)
{
    return name_file(profile_read(contents, profile), contents, path);
}

struct error *profile_load(struct file *file, const char *path, struct raw_reading raw,
                           struct profile *profile)
{
    file->may_shrink = true;
    TRY(profile_file_load(file, path));
    struct error *const error =
        name_file(read_any(file->contents, raw, profile), file->contents, path);
    /* A file that shrank may look damaged in any way, or not at all. */
    struct error *const shrunk = file_check_size(file, path);
    if (shrunk)
        error_free(error);
    return shrunk ?: error;
}
