/*
 * From an address to its place in the source, inlined calls included, as llvm-symbolizer finds it.
 *
 * Clang writes no .debug_aranges, so opening indexes the address ranges of the compilation units.
 * The functions and the line table of a unit are read when an address first falls into it.
 */
#pragma once

#include "object/debug_search.h"
#include "object/source_frame.h"

/* A zeroed symbolizer finds nothing. One thread at a time may use it. */
struct symbolizer {
    struct debug_index *index; /* NULL until it is opened */
    unsigned clang_release;    /* of the first unit read that clang has compiled, or 0 */
    const char *missing_part;  /* the first .dwo or dwz file that was needed in vain, or NULL */
};

/* Takes `file`, which holds SECTION_DEBUG_INFO. `search` finds what dwz has split off from it. */
MUST_CHECK struct error *symbolizer_open(struct symbolizer *symbolizer, struct object_file *file,
                                         const struct debug_search *search);

/*
 * Replaces `frames` with those of an address in the ELF file, innermost first: all but the last are
 * inlined. An address outside every function has none. Their strings live as long as the
 * symbolizer.
 */
MUST_CHECK struct error *symbolizer_find(struct symbolizer *symbolizer, uint64_t address,
                                         struct source_frames *frames);

void symbolizer_destroy(struct symbolizer *symbolizer);
