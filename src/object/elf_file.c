#include "object/elf_file.h"

#include "base/cleanup.h"
#include "base/zlib.h"
#include "format/bytes.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSION_ZSTD = 2,       /* <elf.h> has ELFCOMPRESS_ZSTD only since glibc 2.37 */
    ZSTD_BEST_RATIO = 32 << 10, /* a block of 128 KiB takes at least 4 bytes */
};

static struct error *damaged(const char *part)
{
    return error_note(error_new(ERROR_MALFORMED, "damaged: cannot read %s", part),
                      DAMAGED_FILE_NOTE);
}

static struct error *require_bytes(const struct elf_file *file, uint64_t offset, uint64_t size,
                                   const char *part)
{
    const uint64_t end = saturating_add(offset, size);
    if (end <= file->contents.size)
        return NULL;
    return error_note(error_new(ERROR_TRUNCATED,
                                "truncated: %s ends at byte %" PRIu64
                                ", but the file has %zu bytes",
                                part, end, file->contents.size),
                      "pass a complete copy of the file that the linker wrote");
}

static const char *foreign_format(struct span start)
{
    static const struct {
        const char *magic, *format;
    } formats[] = {
        {"\xce\xfa\xed\xfe", "a Mach-O file"},
        {"\xcf\xfa\xed\xfe", "a Mach-O file"},
        {"\xfe\xed\xfa", "a Mach-O file"},
        {"\xca\xfe\xba", "a universal Mach-O file"},
        {"MZ", "a COFF file"},
        {"\x64\x86", "a COFF file"},
        {"\x64\xaa", "a COFF file"},
        {"\x4c\x01", "a COFF file"},
        {"Microsoft C/C++", "a PDB file"},
        {"!<arch>", "an archive"},
        {"#!", "a script"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (span_starts_with(start, span_of(formats[i].magic)))
            return formats[i].format;
    return NULL;
}

static struct error *check_identity(struct elf_file *file)
{
    char ident[EI_NIDENT] = {0};
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 || pread(file->descriptor, ident, EI_NIDENT, 0) < 0)
        return error_system(errno, "cannot read");
    const struct span start = {ident, sizeof(ident)};
    if (!span_starts_with(start, SPAN(ELFMAG))) {
        const char *const format = foreign_format(start);
        return error_note(format ? error_new(ERROR_UNSUPPORTED, "%s is not supported", format)
                                 : error_new(ERROR_UNSUPPORTED, "not an ELF file"),
                          "pass an ELF executable, shared library or debug file");
    }
    file->contents.size = (size_t)status.st_size;
    file->pointer_size = ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    file->big_endian = ident[EI_DATA] == ELFDATA2MSB;
    const size_t header_size = file->pointer_size == 4 ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    return require_bytes(file, 0, header_size, "the ELF header");
}

/* libelf takes a file whose section table is cut off for one without sections. */
static struct error *check_sections(const struct elf_file *file)
{
    GElf_Ehdr header;
    size_t count, seen = 1;
    if (!gelf_getehdr(file->elf, &header) || elf_getshdrnum(file->elf, &count) != 0)
        return damaged("the ELF header");
    TRY(require_bytes(file, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize,
                      "the section table"));
    for (struct elf_section section = {0}; elf_file_next_section(file, &section); seen++)
        if (section.header.sh_type != SHT_NOBITS &&
            saturating_add(section.header.sh_offset, section.header.sh_size) > file->contents.size)
            return error_context(damaged("beyond the end of the file"), "section %s", section.name);
    return seen < count ? damaged("the section table") : NULL;
}

static struct error *load(struct elf_file *file)
{
    TRY(check_identity(file));
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF)
        return damaged("the ELF header");
    file->contents.data = elf_rawfile(file->elf, &file->contents.size);
    TRY_ALLOC(file->contents.data);
    TRY(check_sections(file));
    const void *id;
    const ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = id_size > 0 ? (struct span){id, (size_t)id_size} : SPAN("");
    return NULL;
}

struct error *elf_file_open(struct elf_file *file, const char *path)
{
    AUTO(elf_file) opened = {.descriptor = -1};
    opened.path = arena_copy_span(&opened.arena, span_of(path)).data;
    TRY_ALLOC(opened.path);
    /* O_NONBLOCK, so that a FIFO is refused and not waited for. */
    opened.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (opened.descriptor < 0)
        return error_system(errno, "%s", path);
    TRY(error_context(load(&opened), "%s", path));
    *file = TAKE(opened);
    return NULL;
}

void elf_file_destroy(struct elf_file *file)
{
    elf_end(file->elf);
    if (file->path && file->descriptor >= 0)
        close(file->descriptor);
    arena_destroy(&file->arena);
    *file = (struct elf_file){0};
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
    size_t names;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!gelf_getshdr(section->handle, &section->header) || elf_getshdrstrndx(file->elf, &names))
        return false;
    section->name = elf_strptr(file->elf, names, section->header.sh_name);
    return section->name;
}

bool elf_section_is_zdebug(const struct elf_section *section)
{
    return span_starts_with(span_of(section->name), SPAN(".zdebug_"));
}

static bool has_name(const struct elf_section *section, const char *name)
{
    return elf_section_is_zdebug(section) ? strcmp(section->name + 2, name + 1) == 0
                                          : strcmp(section->name, name) == 0;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (has_name(&section, name))
            return section;
    return (struct elf_section){0};
}

bool elf_file_holds(const struct elf_file *file, const char *section_name)
{
    const struct elf_section section = elf_file_section(file, section_name);
    return section.header.sh_size && section.header.sh_type != SHT_NOBITS;
}

static struct error *zstd_inflate(struct span stream, uint64_t size, struct arena *arena,
                                  struct span *inflated)
{
    if (size / ZSTD_BEST_RATIO > stream.size)
        return damaged("its compression header");
    if (size > ZLIB_SIZE_LIMIT)
        return error_new(ERROR_UNSUPPORTED, "inflates to %" PRIu64 " bytes; the limit is 4 GiB",
                         size);
    char *const room = arena_alloc(arena, size);
    TRY_ALLOC(room);
    if (ZSTD_decompress(room, size, stream.data, stream.size) != size)
        return damaged("its zstd stream");
    *inflated = (struct span){room, size};
    return NULL;
}

/* libelf 0.188 lacks zstd, and its zlib is less than half as fast as ours. */
static struct error *inflate_section(struct elf_file *file, Elf_Scn *handle, GElf_Shdr *header,
                                     Elf_Data *data)
{
    GElf_Chdr compression;
    if (!gelf_getchdr(handle, &compression))
        return damaged("its compression header");
    const struct span stream = span_from((struct span){data->d_buf, data->d_size},
                                         gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
    struct span inflated = {0};
    if (compression.ch_type == ELFCOMPRESS_ZLIB)
        TRY(zlib_inflate(stream, compression.ch_size, &file->arena, &inflated));
    else if (compression.ch_type == COMPRESSION_ZSTD)
        TRY(zstd_inflate(stream, compression.ch_size, &file->arena, &inflated));
    else
        return error_new(ERROR_UNSUPPORTED, "unknown compression %u", compression.ch_type);
    data->d_buf = (void *)inflated.data;
    data->d_size = inflated.size;
    data->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    return gelf_update_shdr(handle, header) ? NULL : damaged("its header");
}

/* "ZLIB", the big-endian size, and the stream. Once inflated, it no longer starts that way. */
static struct error *inflate_zdebug(struct elf_file *file, Elf_Data *data)
{
    const struct span stored = {data->d_buf, data->d_size};
    if (stored.size < 12 || !span_starts_with(stored, SPAN("ZLIB")))
        return NULL;
    struct span inflated = {0};
    TRY(zlib_inflate(span_from(stored, 12), load_uint(stored.data + 4, 8, true), &file->arena,
                     &inflated));
    data->d_buf = (void *)inflated.data;
    data->d_size = inflated.size;
    return NULL;
}

struct error *elf_file_read(struct elf_file *file, const struct elf_section *section,
                            struct span *contents)
{
    *contents = SPAN("");
    GElf_Shdr header;
    if (!gelf_getshdr(section->handle, &header) || header.sh_type == SHT_NOBITS || !header.sh_size)
        return NULL;
    Elf_Data *const data = elf_getdata(section->handle, NULL);
    struct error *error = data ? NULL : damaged("its contents");
    if (data && header.sh_flags & SHF_COMPRESSED)
        error = inflate_section(file, section->handle, &header, data);
    else if (data && data->d_buf && elf_section_is_zdebug(section))
        error = inflate_zdebug(file, data);
    if (data && data->d_buf && !error)
        *contents = (struct span){data->d_buf, data->d_size};
    return error_context(error, "%s: section %s", file->path, section->name);
}

struct build_id_text build_id_text(struct span build_id)
{
    struct build_id_text result = {"none"};
    for (size_t i = 0; i < MIN(build_id.size, sizeof(result.text) / 2); i++)
        (void)snprintf(result.text + 2 * i, 3, "%02x", (uint8_t)build_id.data[i]);
    return result;
}
