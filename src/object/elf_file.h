/* An ELF file's sections by name, for the readers of DWARF and symbols. Private to this folder. */
#pragma once

#include "object/object_file.h"

#include <gelf.h>

struct elf_section {
    Elf_Scn *handle; /* NULL, and the rest zero, if the file has no such section */
    const char *name;
    GElf_Shdr header;
};

/* Steps through the sections, from a zeroed `section`. Returns false after the last. */
bool elf_file_next_section(const struct object_file *file, struct elf_section *section);

/* GNU's older compression renames ".debug_X" to ".zdebug_X". Lookups take the usual name. */
bool elf_section_is_zdebug(const struct elf_section *section);

/* The first of that name. In a separate debug file, most have an address and a size only. */
struct elf_section elf_file_section(const struct object_file *file, const char *name);

/*
 * The contents, valid until the file is closed, and empty for a section without any. One that is
 * compressed with zlib or zstd is inflated once, and libelf and libdw see it that way from then on.
 */
MUST_CHECK struct error *elf_file_read(struct object_file *file, const struct elf_section *section,
                                       struct span *contents);

/* The same for the first section of that name. */
MUST_CHECK struct error *elf_file_read_named(struct object_file *file, const char *name,
                                             struct span *contents);

/* Replaces what a section has stored with what that inflates to, if it is compressed. */
MUST_CHECK struct error *elf_inflate(struct object_file *file, struct object_section *section);
