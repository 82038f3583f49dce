/*
 * The binary encodings of sample profiles. Numbers are ULEB128 unless a width is given.
 *
 *     binary      magic, version, summary, names, functions
 *     extensible  magic, version, u64 count, that many section headers, sections
 *
 *     summary     total, max, max head, lines, functions, N, N * (cutoff, min count, lines)
 *     names       N, N * (text and NUL, or an MD5)
 *     function    head, name or context, body
 *     body        total, N, N * line, M, M * (location, name, body), [V, V * vtables]
 *     line        location, samples, N, N * (name, samples)
 *     vtables     location, N, N * (name, samples)
 *     location    line offset, discriminator
 *
 * A name or a context is an index into its table.
 */
#pragma once

#include <stdint.h>

/* "SPROF42", and a last byte for the encoding. */
#define SAMPLE_MAGIC_BINARY UINT64_C(0x5350524f463432ff)
#define SAMPLE_MAGIC_COMPACT UINT64_C(0x5350524f46343202) /* withdrawn in LLVM 17 */
#define SAMPLE_MAGIC_EXTENSIBLE UINT64_C(0x5350524f46343204)

/* GCC's AutoFDO files are gcda files of this one version, in little-endian words. */
#define SAMPLE_GCC_MAGIC "adcg"
#define SAMPLE_GCC_VERSION "*704"

enum {
    SAMPLE_VERSION = 103,
    /* Compilers take line offsets modulo 2^16, and refuse samples on a line past that. */
    SAMPLE_LINE_LIMIT = 65535,
};

/* Marks the names that -funique-internal-linkage-names gives to static functions. */
#define SAMPLE_UNIQUE_SUFFIX ".__uniq."

enum sample_section_type {
    SAMPLE_SECTION_SUMMARY = 1,
    SAMPLE_SECTION_NAMES = 2,
    SAMPLE_SECTION_SYMBOLS = 3,  /* text and NUL, to the end of the section */
    SAMPLE_SECTION_OFFSETS = 4,  /* N, N * (name or context, offset among the functions) */
    SAMPLE_SECTION_METADATA = 5, /* name or context, [checksum], [attributes], [callees] */
    SAMPLE_SECTION_CONTEXTS = 6, /* N, N * (depth, depth * (name, location)) */
    SAMPLE_SECTION_FUNCTIONS = 32,
};

/* Four u64 in the file. */
struct sample_section {
    uint64_t type;
    uint64_t flags;
    uint64_t offset;
    uint64_t size;
};

/* The lower half of the flags means the same in every section. */
#define SAMPLE_FLAG_COMPRESSED (UINT64_C(1) << 0) /* size, size of the stream, a zlib stream */
#define SAMPLE_FLAG_FLAT (UINT64_C(1) << 1)       /* only functions without inlined callees */

#define SAMPLE_SUMMARY_PARTIAL (UINT64_C(1) << 32)
#define SAMPLE_SUMMARY_CONTEXTS (UINT64_C(1) << 33)
#define SAMPLE_SUMMARY_FLOW_SENSITIVE (UINT64_C(1) << 34)
#define SAMPLE_SUMMARY_PREINLINED (UINT64_C(1) << 36)
#define SAMPLE_SUMMARY_VTABLES (UINT64_C(1) << 37)

#define SAMPLE_NAMES_MD5 (UINT64_C(1) << 32)
#define SAMPLE_NAMES_FIXED_MD5 (UINT64_C(1) << 33) /* each is a u64 */
#define SAMPLE_NAMES_UNIQUE (UINT64_C(1) << 34)

#define SAMPLE_METADATA_CHECKSUMS (UINT64_C(1) << 32)
#define SAMPLE_METADATA_ATTRIBUTES (UINT64_C(1) << 33)

#define SAMPLE_OFFSETS_BY_CONTEXT (UINT64_C(1) << 32)

/* Bits in a body's attributes. */
enum {
    SAMPLE_SHOULD_BE_INLINED = 2,
    SAMPLE_COPIED_INTO_BASE = 4, /* the callee's own profile counts these samples too */
};
