/* Mach-O: a header, and then load commands, some of which list a segment's sections. */
#include "object/formats.h"

enum {
    FILE_TYPE_OBJECT = 1,
    FILE_TYPE_CORE = 4,

    COMMAND_SEGMENT = 0x1,
    COMMAND_SEGMENT_64 = 0x19,
    COMMAND_UUID = 0x1b,

    SECTION_TYPE_ZERO_FILL = 0x1,

    POINTER_FORMAT_64 = 2,
    POINTER_FORMAT_64_OFFSET = 6,
    PAGE_WITHOUT_FIXUPS = 0xffff,
};

#define COMMAND_CHAINED_FIXUPS 0x80000034U

struct loader {
    struct object_file *file;
    uint32_t segment_count;
    uint64_t image_base;
    struct span fixups;
    /* The segment of SECTION_CORRELATED_RECORDS, the only one whose pointers are ever read. */
    uint32_t records_segment;
    struct span records_contents;
};

const char *mach_o_architecture(uint32_t cpu_type, uint32_t cpu_subtype)
{
    enum {
        ANY = UINT16_MAX,
        X86 = 7,
        ARM = 12,
        POWERPC = 18,
        ABI_64 = 1 << 24,
        ABI_64_32 = 2 << 24
    };
    static const struct {
        uint32_t type, subtype;
        const char *name;
    } processors[] = {
        {X86, ANY, "i386"},
        {X86 | ABI_64, 8, "x86_64h"},
        {X86 | ABI_64, ANY, "x86_64"},
        {ARM, 6, "armv6"},
        {ARM, 9, "armv7"},
        {ARM, 11, "armv7s"},
        {ARM, 12, "armv7k"},
        {ARM | ABI_64, 2, "arm64e"},
        {ARM | ABI_64, ANY, "arm64"},
        {ARM | ABI_64_32, ANY, "arm64_32"},
        {POWERPC, ANY, "ppc"},
        {POWERPC | ABI_64, ANY, "ppc64"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(processors); i++)
        if (processors[i].type == cpu_type &&
            (processors[i].subtype == ANY || processors[i].subtype == (cpu_subtype & 0xffffff)))
            return processors[i].name;
    return NULL;
}

static struct error *read_section(struct object_file *file, struct cursor *in, size_t word)
{
    const struct span name = padded_name(cursor_take(in, 16));
    cursor_take(in, 16); /* the segment's name */
    struct object_section section = {0};
    section.address = cursor_uint(in, word);
    section.size = cursor_uint(in, word);
    const uint32_t offset = cursor_u32(in);
    cursor_take(in, 12); /* the alignment and the relocations */
    const uint8_t type = (uint8_t)cursor_u32(in);
    cursor_take(in, 4 + word);
    TRY(cursor_check(in, "a section header"));
    if (!object_role_of(file, name, &section.role))
        return NULL;
    /* A debug file keeps the headers of the sections that it leaves out, with offset 0. */
    if (offset && type != SECTION_TYPE_ZERO_FILL)
        TRY(object_slice(file->contents, offset, section.size, "a section", &section.stored));
    TRY_ALLOC(vector_push(&file->sections, section));
    return NULL;
}

static struct error *read_segment(struct loader *loader, struct cursor *in, size_t word)
{
    struct object_file *const file = loader->file;
    cursor_take(in, 16);
    const uint64_t address = cursor_uint(in, word);
    cursor_uint(in, word);
    const uint64_t offset = cursor_uint(in, word);
    const uint64_t size = cursor_uint(in, word);
    cursor_take(in, 8); /* the protections */
    const uint32_t section_count = cursor_u32(in);
    cursor_u32(in);
    TRY(cursor_check(in, "a segment"));
    struct span contents;
    TRY(object_slice(file->contents, offset, size, "a segment", &contents));
    if (size && !offset)
        loader->image_base = address;
    const size_t first = file->sections.count;
    for (uint32_t i = 0; i < section_count; i++)
        TRY(read_section(file, in, word));
    for (size_t i = first; i < file->sections.count; i++) {
        if (file->sections.items[i].role == SECTION_CORRELATED_RECORDS) {
            loader->records_segment = loader->segment_count;
            loader->records_contents = contents;
        }
    }
    loader->segment_count++;
    return NULL;
}

static struct error *read_command(struct loader *loader, struct cursor *commands)
{
    const uint32_t type = cursor_u32(commands);
    const uint32_t size = cursor_u32(commands);
    struct cursor in = cursor_take_part(commands, (uint64_t)size - 8);
    TRY(cursor_check(commands, "a load command"));
    if (type == COMMAND_SEGMENT || type == COMMAND_SEGMENT_64)
        return read_segment(loader, &in, type == COMMAND_SEGMENT ? 4 : 8);
    if (type == COMMAND_UUID)
        loader->file->build_id = cursor_take(&in, 16);
    if (type == COMMAND_CHAINED_FIXUPS) {
        const uint32_t offset = cursor_u32(&in);
        TRY(object_slice(loader->file->contents, offset, cursor_u32(&in), "the table of fixups",
                         &loader->fixups));
    }
    return cursor_check(&in, "a load command");
}

/* Each link holds its target in the low 36 bits, and the way to the next link in bits 51 to 62. */
static struct error *rebase_chain(struct span segment, uint64_t at, uint64_t base)
{
    for (uint64_t step = 1; step; at += step) {
        if (at + 8 > segment.size)
            return object_damaged("a chain of fixups");
        const uint64_t link = load_u64(segment.data + at);
        const bool is_import = link >> 63;
        store_u64((char *)segment.data + at, is_import ? 0 : base + (link & 0xfffffffff));
        step = 4 * (link >> 51 & 0xfff);
    }
    return NULL;
}

/* With chained fixups, the file holds links of a chain where other files hold plain addresses. */
static struct error *rebase_records(const struct loader *loader)
{
    struct cursor in = {.input = loader->fixups, .is_part = true};
    cursor_u32(&in);
    const uint64_t image_starts = cursor_u32(&in);
    cursor_seek(&in, image_starts + 4 + 4 * (uint64_t)loader->records_segment);
    const uint32_t segment_starts = cursor_u32(&in);
    if (!segment_starts)
        return cursor_check(&in, "the table of fixups");
    cursor_seek(&in, image_starts + segment_starts + 4);
    const uint64_t page_size = cursor_u16(&in);
    const uint16_t format = cursor_u16(&in);
    cursor_take(&in, 12);
    const uint16_t page_count = cursor_u16(&in);
    cursor_require(&in, page_count, 2);
    TRY(cursor_check(&in, "the table of fixups"));
    if (format != POINTER_FORMAT_64 && format != POINTER_FORMAT_64_OFFSET)
        return error_note(
            error_new(ERROR_UNSUPPORTED, "chained fixups of format %u are not supported", format),
            "link with -Wl,-no_fixup_chains");
    for (uint16_t page = 0; page < page_count; page++) {
        const uint16_t start = cursor_u16(&in);
        if (start != PAGE_WITHOUT_FIXUPS)
            TRY(rebase_chain(loader->records_contents, page * page_size + start,
                             format == POINTER_FORMAT_64 ? 0 : loader->image_base));
    }
    return NULL;
}

struct error *mach_o_load(struct object_file *file)
{
    struct cursor in = cursor_of(file->contents);
    in.big_endian = file->big_endian = file->contents.data[0] == '\xfe';
    file->pointer_size = cursor_u32(&in) & 1 ? 8 : 4;
    const uint32_t cpu_type = cursor_u32(&in);
    file->architecture = mach_o_architecture(cpu_type, cursor_u32(&in));
    const uint32_t type = cursor_u32(&in);
    file->is_linked = type != FILE_TYPE_OBJECT && type != FILE_TYPE_CORE;
    const uint32_t command_count = cursor_u32(&in);
    const uint32_t commands_size = cursor_u32(&in);
    cursor_take(&in, file->pointer_size); /* the flags, and padding */
    struct cursor commands = cursor_take_part(&in, commands_size);
    TRY(cursor_check(&in, "the Mach-O header"));

    struct loader loader = {.file = file};
    for (uint32_t i = 0; i < command_count; i++)
        TRY(read_command(&loader, &commands));
    return loader.fixups.size && loader.records_contents.size ? rebase_records(&loader) : NULL;
}
