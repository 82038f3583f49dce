/* The versions of LLVM's coverage mapping. Those not told apart here only added kinds of region. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct coverage_format {
    bool has_name_md5;        /* otherwise a record has the address and size of its name */
    bool has_record_section;  /* records stand apart from headers, and tables may be compressed */
    bool has_compilation_dir; /* as the first path of each table */
};

/* `stored_version` is one less than the version's name. NULL if it is not known. */
static inline const struct coverage_format *coverage_format_find(uint32_t stored_version)
{
    static const struct coverage_format formats[] = {
        {false, false, false}, /* 1 */
        {true, false, false},  /* 2 */
        {true, false, false},  /* 3: gap regions */
        {true, true, false},   /* 4: LLVM 11 */
        {true, true, false},   /* 5: LLVM 12, branches */
        {true, true, true},    /* 6: LLVM 13 */
        {true, true, true},    /* 7: LLVM 18, MC/DC */
    };
    return stored_version < sizeof(formats) / sizeof(formats[0]) ? &formats[stored_version] : NULL;
}
