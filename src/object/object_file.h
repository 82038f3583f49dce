/*
 * One interface to ELF, Mach-O, COFF and WebAssembly files, of either word size and byte order.
 * Callers ask for a section by its role, and never by what a format calls it. Opening proves that
 * the file is whole, so a section that is missing afterwards was stripped, and not cut off.
 *
 * Archives and universal files hold several objects: object_list.h opens those.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#define DAMAGED_FILE_NOTE "pass an intact copy of the file that the linker wrote"

enum object_format {
    OBJECT_NONE, /* the file is closed */
    OBJECT_ELF,
    OBJECT_MACH_O,
    OBJECT_COFF,
    OBJECT_WASM,
};

enum section_role {
    SECTION_COUNTERS,
    SECTION_BITMAP,             /* of MC/DC */
    SECTION_RECORDS,            /* which the program loads, and copies into each raw profile */
    SECTION_NAMES,              /* likewise */
    SECTION_CORRELATED_RECORDS, /* of -profile-correlate=binary, which stay in the file */
    SECTION_CORRELATED_NAMES,   /* likewise */
    SECTION_COVERAGE_HEADERS,
    SECTION_COVERAGE_RECORDS,
    SECTION_DEBUG_INFO, /* ELF alone, since other formats' debug info is not read */
    SECTION_SYMBOLS,    /* likewise */
    SECTION_ROLE_COUNT
};

struct object_section {
    enum section_role role;
    uint64_t address, size; /* in memory */
    struct span stored;     /* empty where the file has no bytes for it, as in a debug file */
    size_t index;           /* in an ELF file's section table */
};

/* A part of an ELF file that is loaded as executable. */
struct code_segment {
    uint64_t address, size; /* in memory */
    uint64_t offset;        /* in the file */
};

/* A zeroed file is closed. An open one may be moved, and used by one thread at a time. */
struct object_file {
    enum object_format format;
    const char *path;          /* "ARCHIVE(MEMBER)" for a member of an archive */
    const char *stripped_path; /* of the binary that this debug file stands in for, or NULL */
    const char *architecture;  /* as LLVM's -arch names it, or NULL if we have no name for it */
    struct span contents;
    struct span build_id; /* empty if the linker wrote none */
    unsigned pointer_size;
    bool big_endian;
    bool is_linked;                         /* an executable or a shared library */
    bool is_movable;                        /* an ELF file that is loaded at any address */
    bool has_interpreter;                   /* an ELF program that the dynamic linker starts */
    VECTOR(struct object_section) sections; /* those with a role, in the file's order */
    VECTOR(struct code_segment) code;

    bool owns_contents;
    struct Elf *elf;
    struct arena arena; /* the paths, and sections that were inflated or joined */
};

/* The format that these first bytes of a file announce. Archives have none. */
enum object_format object_format_of(struct span start);

/* "ELF", "Mach-O", "COFF" or "WebAssembly". */
const char *object_format_name(enum object_format format);

/*
 * Opens `path` into a zeroed `file`, which stays zeroed on failure. Errors name the path. Whatever
 * is not a single object, an archive included, is ERROR_UNSUPPORTED. No descriptor stays open.
 */
MUST_CHECK struct error *object_file_open(struct object_file *file, const char *path);

void object_file_destroy(struct object_file *file);

/* The first section with that role. All its fields are zero if there is none. */
struct object_section object_file_section(const struct object_file *file, enum section_role role);

/* Whether a section has that role, and the file holds its contents. */
bool object_file_holds(const struct object_file *file, enum section_role role);

/*
 * Gives the contents of the sections with that role, valid until the file is closed and at any
 * alignment. Compressed ones are inflated. An unlinked file may have many, which are joined, each
 * padded to 8 bytes. Without any, `contents` is empty.
 */
MUST_CHECK struct error *object_file_read(struct object_file *file, enum section_role role,
                                          struct span *contents);

/* What the file's format calls the sections with that role, for messages. */
const char *object_section_name(enum object_format format, enum section_role role);

/* A build id as messages show it: `build_id_text(id).text`, within one expression. */
struct build_id_text {
    char text[129];
};

/* Hexadecimal, or "none". */
struct build_id_text build_id_text(struct span build_id);
