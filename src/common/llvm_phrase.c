#include "common/llvm_phrase.h"

#include "common/file_kind.h"

#include <string.h>

static const char *phrase_for(enum error_code code, struct span contents)
{
    const enum file_kind kind = file_kind_of(contents);
    const bool is_raw = kind == FILE_RAW || kind == FILE_HEAP_RAW;
    if (code != ERROR_TRUNCATED && code != ERROR_MALFORMED && code != ERROR_UNSUPPORTED)
        return NULL;
    if (kind == FILE_EMPTY)
        return "empty raw profile file";
    if (kind != FILE_TEXT && ((!is_raw && kind != FILE_INDEXED) || contents.size < 8))
        return "unrecognized instrumentation profile encoding format";
    if (code == ERROR_TRUNCATED)
        return kind == FILE_RAW ? "invalid instrumentation profile data (file header is corrupt)"
                                : "truncated profile data";
    if (code == ERROR_MALFORMED || kind == FILE_TEXT)
        return "malformed instrumentation profile data";
    return kind == FILE_RAW ? "raw profile version mismatch"
                            : "unsupported instrumentation profile format version";
}

struct error *add_llvm_phrase(struct error *error, struct span contents, const char *path)
{
    if (!error || error == &error_no_memory)
        return error;
    const size_t length = strlen(path);
    if (strncmp(error->message, path, length) == 0 &&
        strncmp(error->message + length, ": ", 2) == 0) {
        error->llvm_phrase = error->llvm_phrase ?: phrase_for(error->code, contents);
        error->llvm_phrase_at = length + 2;
    }
    return error;
}
