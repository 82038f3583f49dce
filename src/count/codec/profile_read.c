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

struct error *profile_read(struct span contents, struct profile *profile)
{
    const enum file_kind kind = file_kind_of(contents);
    switch (kind) {
    case FILE_RAW:
        return raw_read(contents, RAW_REPEATS_AS_STORED, profile);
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

struct error *profile_read_named(struct span contents, const char *path, struct profile *profile)
{
    struct error *const error = error_context(profile_read(contents, profile), "%s", path);
    return add_llvm_phrase(error, contents, path);
}

struct error *profile_load(const char *path, struct profile *profile)
{
    AUTO(file) file = {0};
    TRY(profile_file_load(&file, path));
    return profile_read_named(file.contents, path, profile);
}
