/*
 * An ELF file of either word size and byte order, opened through libelf. Opening proves that the
 * file is whole, so a section that is missing afterwards was stripped, and not cut off.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <gelf.h>

#define DAMAGED_FILE_NOTE "pass an intact copy of the file that the linker wrote"

/* A zeroed file is closed. An open one may be moved, and used by one thread at a time. */
struct elf_file {
    Elf *elf;
    int descriptor;
    const char *path;
    const char *stripped_path; /* of the binary that it stands in for, or NULL */
    struct span contents;
    struct span build_id; /* empty if the linker wrote none */
    unsigned pointer_size;
    bool big_endian;
    struct arena arena; /* the paths and inflated sections */
};

struct elf_section {
    Elf_Scn *handle; /* NULL, and the rest zero, if the file has no such section */
    const char *name;
    GElf_Shdr header;
};

/*
 * Opens `path` into a zeroed `file`, which stays zeroed on failure. Errors name the path. Whatever
 * is not ELF at all, Mach-O and COFF included, is ERROR_UNSUPPORTED.
 */
MUST_CHECK struct error *elf_file_open(struct elf_file *file, const char *path);

void elf_file_destroy(struct elf_file *file);

/* Steps through the sections, from a zeroed `section`. Returns false after the last. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);

/* GNU's older compression renames ".debug_X" to ".zdebug_X". Lookups take the usual name. */
bool elf_section_is_zdebug(const struct elf_section *section);

/* The first of that name. In a separate debug file, most have an address and a size only. */
struct elf_section elf_file_section(const struct elf_file *file, const char *name);

/* Whether the section exists and the file holds its contents. */
bool elf_file_holds(const struct elf_file *file, const char *section_name);

/*
 * The contents, valid until the file is closed, and empty for a section without any. One that is
 * compressed with zlib or zstd is inflated once, and libelf and libdw see it that way from then on.
 */
MUST_CHECK struct error *elf_file_read(struct elf_file *file, const struct elf_section *section,
                                       struct span *contents);

/* A build id as messages show it: `build_id_text(id).text`, within one expression. */
struct build_id_text {
    char text[129];
};

/* Hexadecimal, or "none". */
struct build_id_text build_id_text(struct span build_id);
