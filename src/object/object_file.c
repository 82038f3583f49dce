#include "object/object_file.h"

#include "object/elf_file.h"
#include "object/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Mach-O and WebAssembly use ELF's names for LLVM's sections. */
static const struct {
    const char *elf, *coff;
} section_names[SECTION_ROLE_COUNT] = {
    [SECTION_COUNTERS] = {"__llvm_prf_cnts", ".lprfc"},
    [SECTION_BITMAP] = {"__llvm_prf_bits", ".lprfb"},
    [SECTION_RECORDS] = {"__llvm_prf_data", ".lprfd"},
    [SECTION_NAMES] = {"__llvm_prf_names", ".lprfn"},
    [SECTION_CORRELATED_RECORDS] = {"__llvm_covdata", ".lcovd"},
    [SECTION_CORRELATED_NAMES] = {"__llvm_covnames", ".lcovn"},
    [SECTION_COVERAGE_HEADERS] = {"__llvm_covmap", ".lcovmap"},
    [SECTION_COVERAGE_RECORDS] = {"__llvm_covfun", ".lcovfun"},
    [SECTION_DEBUG_INFO] = {".debug_info", ".debug_info"},
    [SECTION_SYMBOLS] = {".symtab", ".symtab"},
};

static const struct {
    const char *name;
    struct error *(*load)(struct object_file *file);
} formats[] = {
    [OBJECT_ELF] = {"ELF", elf_load},
    [OBJECT_MACH_O] = {"Mach-O", mach_o_load},
    [OBJECT_COFF] = {"COFF", coff_load},
    [OBJECT_WASM] = {"WebAssembly", wasm_load},
};

const char *object_format_name(enum object_format format)
{
    return formats[format].name;
}

const char *object_section_name(enum object_format format, enum section_role role)
{
    return format == OBJECT_COFF ? section_names[role].coff : section_names[role].elf;
}

bool object_role_of(const struct object_file *file, struct span name, enum section_role *role)
{
    const enum section_role end =
        file->format == OBJECT_ELF ? SECTION_ROLE_COUNT : SECTION_DEBUG_INFO;
    for (*role = 0; *role < end; (*role)++)
        if (span_equal(name, span_of(object_section_name(file->format, *role))))
            return true;
    return false;
}

struct error *object_damaged(const char *part)
{
    return error_note(error_new(ERROR_MALFORMED, "damaged: cannot read %s", part),
                      DAMAGED_FILE_NOTE);
}

struct error *object_slice(struct span file, uint64_t offset, uint64_t size, const char *part,
                           struct span *slice)
{
    const uint64_t end = saturating_add(offset, size);
    if (end > file.size)
        return error_note(error_new(ERROR_TRUNCATED,
                                    "truncated: %s ends at byte %" PRIu64
                                    ", but the file has %zu bytes",
                                    part, end, file.size),
                          "pass a complete copy of the file that the linker wrote");
    *slice = span_slice(file, offset, size);
    return NULL;
}

enum object_format object_format_of(struct span start)
{
    if (start.size < 4)
        return OBJECT_NONE;
    if (span_starts_with(start, SPAN("\177ELF")))
        return OBJECT_ELF;
    if (load_u32(start.data) >> 1 == 0xfeedface >> 1 ||
        load_uint(start.data, 4, true) >> 1 == 0xfeedface >> 1)
        return OBJECT_MACH_O;
    if (span_starts_with(start, SPAN("\0asm")))
        return OBJECT_WASM;
    return coff_is_announced(start) ? OBJECT_COFF : OBJECT_NONE;
}

static struct error *refuse(struct span start)
{
    static const struct {
        const char *magic, *kind;
    } others[] = {
        {"\xca\xfe\xba", "a universal Mach-O file"},
        {"Microsoft C/C++", "a PDB file"},
        {"!<arch>", "an archive"},
        {"!<thin>", "an archive"},
        {"BC\xc0\xde", "LLVM bitcode"},
        {"#!", "a script"},
    };
    const char *kind = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        if (span_starts_with(start, span_of(others[i].magic)))
            kind = others[i].kind;
    return error_note(
        kind ? error_new(ERROR_UNSUPPORTED, "%s is not supported", kind)
             : error_new(ERROR_UNSUPPORTED, "not an ELF, Mach-O, COFF or WebAssembly file"),
        "pass an executable, shared library or debug file for one architecture");
}

static struct error *map_descriptor(int descriptor, const char *path, struct span *contents)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_system(errno, "%s", path);
    if (!S_ISREG(status.st_mode))
        return error_system(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE, "%s: cannot read", path);
    if (!status.st_size)
        return NULL;
    const void *const data = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (data == MAP_FAILED)
        return error_system(errno, "%s", path);
    *contents = (struct span){data, (size_t)status.st_size};
    return NULL;
}

struct error *object_map(const char *path, struct span *contents)
{
    *contents = SPAN("");
    /* O_NONBLOCK, so that a FIFO is refused and not waited for. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_system(errno, "%s", path);
    struct error *const error = map_descriptor(descriptor, path, contents);
    close(descriptor);
    return error;
}

void object_unmap(struct span contents)
{
    if (contents.size)
        munmap((void *)contents.data, contents.size);
}

struct error *object_file_open_part(struct object_file *file, const char *name,
                                    struct span contents)
{
    AUTO(object_file)
    opened = {.format = object_format_of(contents), .contents = contents, .build_id = SPAN("")};
    TRY_ALLOC(opened.path = arena_copy_span(&opened.arena, span_of(name)).data);
    TRY(error_context(opened.format ? formats[opened.format].load(&opened) : refuse(contents), "%s",
                      name));
    *file = TAKE(opened);
    return NULL;
}

struct error *object_file_open(struct object_file *file, const char *path)
{
    struct span contents;
    TRY(object_map(path, &contents));
    struct error *const error = object_file_open_part(file, path, contents);
    if (error)
        object_unmap(contents);
    else
        file->owns_contents = true;
    return error;
}

void object_file_destroy(struct object_file *file)
{
    elf_end(file->elf);
    if (file->owns_contents)
        object_unmap(file->contents);
    vector_destroy(&file->sections);
    vector_destroy(&file->code);
    arena_destroy(&file->arena);
    *file = (struct object_file){0};
}

struct object_section object_file_section(const struct object_file *file, enum section_role role)
{
    vector_for_each(section, &file->sections)
        if (section->role == role)
            return *section;
    return (struct object_section){0};
}

bool object_file_holds(const struct object_file *file, enum section_role role)
{
    vector_for_each(section, &file->sections)
        if (section->role == role && section->stored.size)
            return true;
    return false;
}

static struct error *join(struct object_file *file, enum section_role role, uint64_t size,
                          struct span *contents)
{
    char *room = arena_zalloc(&file->arena, size);
    TRY_ALLOC(room);
    *contents = (struct span){room, size};
    vector_for_each(section, &file->sections) {
        if (section->role != role || !section->stored.size)
            continue;
        memcpy(room, section->stored.data, section->stored.size);
        room += align_up(section->stored.size, 8);
    }
    return NULL;
}

struct error *object_file_read(struct object_file *file, enum section_role role,
                               struct span *contents)
{
    *contents = SPAN("");
    uint64_t count = 0, stored_size = 0, joined_size = 0;
    vector_for_each(section, &file->sections) {
        if (section->role != role || !section->stored.size)
            continue;
        if (file->format == OBJECT_ELF)
            TRY(elf_inflate(file, section));
        *contents = section->stored;
        count++;
        stored_size += MIN(section->size, section->stored.size);
        joined_size += align_up(section->stored.size, 8);
    }
    /* Sections that overlap could make a small file ask for any amount of memory. */
    if (count > 1 && stored_size > file->contents.size)
        return error_context(object_damaged("sections that overlap"), "%s", file->path);
    return count > 1 ? join(file, role, joined_size, contents) : NULL;
}

struct build_id_text build_id_text(struct span build_id)
{
    struct build_id_text result = {"none"};
    for (size_t i = 0; i < MIN(build_id.size, sizeof(result.text) / 2); i++)
        (void)snprintf(result.text + 2 * i, 3, "%02x", (uint8_t)build_id.data[i]);
    return result;
}
