/* Tells files apart by their contents. Their names mean nothing. */
#pragma once

#include "base/span.h"

enum file_kind {
    FILE_EMPTY,
    FILE_RAW,
    FILE_INDEXED,
    FILE_TEXT, /* of any sort */
    FILE_HEAP_RAW,
    FILE_SAMPLE_BINARY,
    FILE_ELF,
    FILE_GZIP,
    FILE_GCOV,
    FILE_PERF_DATA,
    FILE_ZEROS,
    FILE_UNKNOWN,
};

#define PERF_DATA_WAY_OUT \
    "llvm-profgen --perfdata=FILE --binary=PROGRAM makes a sample profile of it"

/* A file that ends inside its magic number still has that kind. */
enum file_kind file_kind_of(struct span contents);

/* For messages, with its article: "a raw heap profile". */
const char *file_kind_name(enum file_kind kind);

/* The version of a raw or indexed count profile, with its VARIANT_ bits; 0 for other files. */
uint64_t file_version_word(struct span contents);

/* The same without those bits. */
unsigned file_format_version(struct span contents);
