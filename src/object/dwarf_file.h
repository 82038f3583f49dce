/*
 * The DWARF of an ELF file, opened through libdw with every compressed section inflated.
 *
 * With -gsplit-dwarf the file holds skeleton units only. dwarf_get_units() joins them with their
 * .dwo files, unless those are compressed with zstd or packed into a .dwp; dwarf_unit.h reads all.
 */
#pragma once

#include "object/debug_search.h"
#include "object/elf_file.h"

#include <elfutils/libdw.h>

/* A zeroed file is closed. An open one may be moved, and used by one thread at a time. */
struct dwarf_file {
    struct object_file object;
    Dwarf *dwarf;
    struct dwarf_file *dwz; /* what it shares with other files, or NULL */
};

/* The caller has opened `file->object`. Errors name the path. */
MUST_CHECK struct error *dwarf_file_begin(struct dwarf_file *file);

/*
 * Joins the file that dwz has split off, if there is one. Where that cannot be found, `*missing`
 * becomes its name.
 */
MUST_CHECK struct error *dwarf_file_join_dwz(struct dwarf_file *file,
                                             const struct debug_search *search,
                                             const char **missing);

void dwarf_file_destroy(struct dwarf_file *file);

/* Reports the libdw call that has just failed on this thread, for the file at `path`. */
MUST_CHECK NEVER_NULL struct error *dwarf_failure(const char *path);

/* An attribute of `die`, or of the declaration or abstract instance that it stands for. */
const char *dwarf_string_of(Dwarf_Die *die, unsigned attribute); /* NULL without it */
bool dwarf_number_of(Dwarf_Die *die, unsigned attribute, uint64_t *value);

/* The mangled name of a function, its plain name if it has no other, or NULL. */
const char *dwarf_linkage_name(Dwarf_Die *function);
