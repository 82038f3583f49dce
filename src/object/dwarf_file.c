#include "object/dwarf_file.h"

#include "base/cleanup.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

struct error *dwarf_failure(const char *path)
{
    return error_note(
        error_new(ERROR_MALFORMED, "%s: damaged debug info: %s", path, dwarf_errmsg(-1)),
        DAMAGED_FILE_NOTE);
}

struct error *dwarf_file_begin(struct dwarf_file *file)
{
    for (struct elf_section section = {0}; elf_file_next_section(&file->object, &section);) {
        struct span contents;
        if (elf_section_is_zdebug(&section) ||
            (section.header.sh_flags & SHF_COMPRESSED &&
             span_starts_with(span_of(section.name), SPAN(".debug_"))))
            TRY(elf_file_read(&file->object, &section, &contents));
    }
    file->dwarf = dwarf_begin_elf(file->object.elf, DWARF_C_READ, NULL);
    return file->dwarf ? NULL : dwarf_failure(file->object.path);
}

/*
 * libdw 0.188 refuses a dwz file that has only strings. It accepts one with .debug_frame, which we
 * never read, so the section of the build id takes that name in our private copy of the file.
 */
static void allow_strings_alone(const struct object_file *file)
{
    static const char accepted[] = ".debug_frame";
    const struct elf_section note = elf_file_section(file, ".note.gnu.build-id");
    if (note.handle && !object_file_holds(file, SECTION_DEBUG_INFO))
        memcpy((char *)note.name, accepted, sizeof(accepted));
}

struct error *dwarf_file_join_dwz(struct dwarf_file *file, const struct debug_search *search,
                                  const char **missing)
{
    const char *name;
    const void *id;
    const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &id);
    if (id_size <= 0)
        return NULL;
    TRY_ALLOC(file->dwz = calloc(1, sizeof(*file->dwz)));
    TRY(debug_search_dwz(search, &file->object, name, (struct span){id, (size_t)id_size},
                         &file->dwz->object));
    if (!file->dwz->object.format) {
        *missing = name;
        return NULL;
    }
    allow_strings_alone(&file->dwz->object);
    TRY(dwarf_file_begin(file->dwz));
    dwarf_setalt(file->dwarf, file->dwz->dwarf);
    return NULL;
}

static void close_one(struct dwarf_file *file)
{
    dwarf_end(TAKE(file->dwarf));
    object_file_destroy(&file->object);
}

void dwarf_file_destroy(struct dwarf_file *file)
{
    close_one(file);
    if (file->dwz)
        close_one(file->dwz);
    free(TAKE(file->dwz));
}

const char *dwarf_string_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

bool dwarf_number_of(Dwarf_Die *die, unsigned attribute, uint64_t *value)
{
    Dwarf_Attribute found;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), value) == 0;
}

const char *dwarf_linkage_name(Dwarf_Die *function)
{
    return dwarf_string_of(function, DW_AT_linkage_name)
               ?: dwarf_string_of(function, DW_AT_MIPS_linkage_name)
                      ?: dwarf_string_of(function, DW_AT_name);
}
