#include "object/elf_file.h"

#include "base/zlib.h"
#include "object/formats.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <pthread.h>
#include <zstd.h>

enum {
    COMPRESSION_ZSTD = 2,       /* <elf.h> has ELFCOMPRESS_ZSTD only since glibc 2.37 */
    ZSTD_BEST_RATIO = 32 << 10, /* a block of 128 KiB takes at least 4 bytes */
};

static const char *architecture_of(const GElf_Ehdr *header)
{
    static const struct {
        GElf_Half machine;
        const char *name;
    } machines[] = {
        {EM_386, "i386"},        {EM_X86_64, "x86_64"}, {EM_ARM, "arm"},
        {EM_AARCH64, "aarch64"}, {EM_PPC, "ppc"},       {EM_PPC64, "ppc64"},
        {EM_RISCV, "riscv"},     {EM_MIPS, "mips"},     {EM_S390, "systemz"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
        if (machines[i].machine == header->e_machine)
            return machines[i].name;
    return NULL;
}

static struct error *add_section(struct object_file *file, const struct elf_section *found)
{
    const GElf_Shdr *const header = &found->header;
    struct object_section section = {
        .address = header->sh_addr, .size = header->sh_size, .index = elf_ndxscn(found->handle)};
    if (header->sh_type != SHT_NOBITS) {
        if (saturating_add(header->sh_offset, header->sh_size) > file->contents.size)
            return error_context(object_damaged("beyond the end of the file"), "section %s",
                                 found->name);
        section.stored = span_slice(file->contents, header->sh_offset, header->sh_size);
    }
    const char *const name = strcmp(found->name, ".zdebug_info") == 0 ? ".debug_info" : found->name;
    if (object_role_of(file, span_of(name), &section.role))
        TRY_ALLOC(vector_push(&file->sections, section));
    return NULL;
}

static struct error *read_sections(struct object_file *file, const GElf_Ehdr *header)
{
    /* libelf takes a file whose section table is cut off for one without sections. */
    struct span table;
    TRY(object_slice(file->contents, header->e_shoff,
                     (uint64_t)header->e_shnum * header->e_shentsize, "the section table", &table));
    size_t count, seen = 1;
    if (elf_getshdrnum(file->elf, &count) != 0)
        return object_damaged("the ELF header");
    for (struct elf_section section = {0}; elf_file_next_section(file, &section); seen++)
        TRY(add_section(file, &section));
    return seen < count ? object_damaged("the section table") : NULL;
}

static struct error *read_code_segments(struct object_file *file)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        file->has_interpreter |= header.p_type == PT_INTERP;
        if (header.p_type == PT_LOAD && header.p_flags & PF_X)
            TRY_ALLOC(vector_push(&file->code, (struct code_segment){header.p_vaddr, header.p_memsz,
                                                                     header.p_offset}));
    }
    return NULL;
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

struct error *elf_load(struct object_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    const bool is_32_bit = span_starts_with(file->contents, SPAN(ELFMAG "\1"));
    struct span bytes;
    TRY(object_slice(file->contents, 0, is_32_bit ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr),
                     "the ELF header", &bytes));
    file->pointer_size = is_32_bit ? 4 : 8;
    file->big_endian = bytes.data[EI_DATA] == ELFDATA2MSB;
    file->elf = elf_memory((char *)file->contents.data, file->contents.size);
    GElf_Ehdr header;
    if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &header))
        return object_damaged("the ELF header");
    file->architecture = architecture_of(&header);
    file->is_movable = header.e_type == ET_DYN;
    file->is_linked = header.e_type == ET_EXEC || file->is_movable;
    TRY(read_sections(file, &header));
    const void *id;
    const ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0)
        file->build_id = (struct span){id, (size_t)id_size};
    return read_code_segments(file);
}

bool elf_file_next_section(const struct object_file *file, struct elf_section *section)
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

struct elf_section elf_file_section(const struct object_file *file, const char *name)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (has_name(&section, name))
            return section;
    return (struct elf_section){0};
}

static struct error *zstd_inflate(struct span stream, uint64_t size, struct arena *arena,
                                  struct span *inflated)
{
    if (size / ZSTD_BEST_RATIO > stream.size)
        return object_damaged("its compression header");
    if (size > ZLIB_SIZE_LIMIT)
        return error_new(ERROR_UNSUPPORTED, "inflates to %" PRIu64 " bytes; the limit is 4 GiB",
                         size);
    char *const room = arena_alloc(arena, size);
    TRY_ALLOC(room);
    if (ZSTD_decompress(room, size, stream.data, stream.size) != size)
        return object_damaged("its zstd stream");
    *inflated = (struct span){room, size};
    return NULL;
}

/* libelf 0.188 lacks zstd, and its zlib is less than half as fast as ours. */
static struct error *inflate_section(struct object_file *file, Elf_Scn *handle, GElf_Shdr *header,
                                     Elf_Data *data)
{
    GElf_Chdr compression;
    if (!gelf_getchdr(handle, &compression))
        return object_damaged("its compression header");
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
    return gelf_update_shdr(handle, header) ? NULL : object_damaged("its header");
}

/* "ZLIB", the big-endian size, and the stream. Once inflated, it no longer starts that way. */
static struct error *inflate_zdebug(struct object_file *file, Elf_Data *data)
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

struct error *elf_file_read(struct object_file *file, const struct elf_section *section,
                            struct span *contents)
{
    *contents = SPAN("");
    GElf_Shdr header;
    if (!gelf_getshdr(section->handle, &header) || header.sh_type == SHT_NOBITS || !header.sh_size)
        return NULL;
    Elf_Data *const data = elf_getdata(section->handle, NULL);
    struct error *error = data ? NULL : object_damaged("its contents");
    if (data && header.sh_flags & SHF_COMPRESSED)
        error = inflate_section(file, section->handle, &header, data);
    else if (data && data->d_buf && elf_section_is_zdebug(section))
        error = inflate_zdebug(file, data);
    if (data && data->d_buf && !error)
        *contents = (struct span){data->d_buf, data->d_size};
    return error_context(error, "%s: section %s", file->path, section->name);
}

struct error *elf_file_read_named(struct object_file *file, const char *name, struct span *contents)
{
    const struct elf_section section = elf_file_section(file, name);
    return elf_file_read(file, &section, contents);
}

struct error *elf_inflate(struct object_file *file, struct object_section *section)
{
    struct elf_section found = {.handle = elf_getscn(file->elf, section->index - 1)};
    if (!elf_file_next_section(file, &found) ||
        !(found.header.sh_flags & SHF_COMPRESSED || elf_section_is_zdebug(&found)))
        return NULL;
    return elf_file_read(file, &found, &section->stored);
}
