/*
 * From an address to its place in the source, inlined calls included, as llvm-symbolizer finds it.
 *
 * Clang writes no .debug_aranges, so opening indexes the address ranges of the compilation units.
 * The functions and the line table of a unit are read when an address first falls into it.
 */
#pragma once

#include "object/line_table.h"
#include "object/split_dwarf.h"

/* The strings hold until the symbolizer is destroyed. */
struct source_frame {
    const char *function; /* mangled; NULL if the debug info has no name for it */
    struct source_file file;
    const char *compiler_folder; /* which a relative path starts from; or NULL */
    uint32_t line, column;
    uint32_t function_line;
};

struct source_frames VECTOR_OF(struct source_frame);

/* A zeroed symbolizer finds nothing. One thread at a time may use it. */
struct symbolizer {
    struct dwarf_file file;
    struct split_dwarf split;
    struct line_sections line_sections;
    VECTOR(struct source_unit) units;
    struct range_map unit_map;
    unsigned clang_release;   /* of the first unit read that clang has compiled, or 0 */
    const char *missing_part; /* the first .dwo or dwz file that was needed in vain, or NULL */
};

/* The caller has opened `symbolizer->file.elf`, a file with a DWARF_SECTION. */
MUST_CHECK struct error *symbolizer_begin(struct symbolizer *symbolizer);

/*
 * Replaces `frames` with those of an address in the ELF file, innermost first: all but the last are
 * inlined. An address outside every function has none.
 */
MUST_CHECK struct error *symbolizer_find(struct symbolizer *symbolizer, uint64_t address,
                                         struct source_frames *frames);

void symbolizer_destroy(struct symbolizer *symbolizer);
