/* COFF: objects, in the ordinary and the "big" form, and the PE images that are linked from them.
 */
#include "object/formats.h"

enum {
    PE_OFFSET_AT = 0x3c,
    PE_MAGIC_64 = 0x20b,
    HEADER_SIZE = 20,
    SECTION_HEADER_SIZE = 40,
    DEBUG_DIRECTORY = 6,
    DEBUG_ENTRY_SIZE = 28,
    DEBUG_TYPE_CODEVIEW = 2,
};

static const struct machine {
    uint16_t number;
    unsigned pointer_size;
    const char *architecture;
} machines[] = {
    {0x14c, 4, "i386"},     {0x1c4, 4, "thumb"},    {0x8664, 8, "x86_64"},
    {0xaa64, 8, "aarch64"}, {0xa641, 8, "aarch64"}, {0xa64e, 8, "aarch64"},
};

struct loader {
    struct object_file *file;
    uint32_t section_count;
    uint64_t strings_at;
    uint64_t image_base;
    uint32_t debug_address, debug_size;
};

static const struct machine *machine_of(uint16_t number)
{
    for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
        if (machines[i].number == number)
            return &machines[i];
    return NULL;
}

/* The members of an import library start alike, but have version 0. */
static bool is_big_object(struct span start)
{
    return start.size >= 8 && load_u32(start.data) == 0xffff0000 && load_u16(start.data + 4) == 2;
}

/* An object has no magic number, only a known machine and no optional header. */
bool coff_is_announced(struct span start)
{
    if (span_starts_with(start, SPAN("MZ")) || is_big_object(start))
        return true;
    return start.size >= HEADER_SIZE && machine_of(load_u16(start.data)) &&
           load_u16(start.data + 16) == 0;
}

static void set_machine(struct object_file *file, uint16_t number)
{
    const struct machine *const machine = machine_of(number);
    file->architecture = machine ? machine->architecture : NULL;
    file->pointer_size = machine ? machine->pointer_size : 8;
}

static void read_big_header(struct loader *loader, struct cursor *in)
{
    cursor_take(in, 6);
    set_machine(loader->file, cursor_u16(in));
    cursor_take(in, 36);
    loader->section_count = cursor_u32(in);
    loader->strings_at = cursor_u32(in);
    loader->strings_at += 20 * (uint64_t)cursor_u32(in);
}

/* An image without a debug directory may have a shorter header, whose rest reads as zeros. */
static void read_optional_header(struct loader *loader, struct cursor in)
{
    const size_t word = cursor_u16(&in) == PE_MAGIC_64 ? 8 : 4;
    loader->file->pointer_size = (unsigned)word;
    cursor_take(&in, 30 - word);
    loader->image_base = cursor_uint(&in, word);
    cursor_take(&in, 48 + 4 * word + 8 * (size_t)DEBUG_DIRECTORY);
    loader->debug_address = cursor_u32(&in);
    loader->debug_size = cursor_u32(&in);
}

static void read_header(struct loader *loader, struct cursor *in)
{
    set_machine(loader->file, cursor_u16(in));
    loader->section_count = cursor_u16(in);
    cursor_u32(in);
    loader->strings_at = cursor_u32(in);
    loader->strings_at += 18 * (uint64_t)cursor_u32(in);
    const uint16_t optional_size = cursor_u16(in);
    cursor_u16(in);
    if (optional_size)
        read_optional_header(loader, cursor_take_part(in, optional_size));
}

/* A long name is "/" and its decimal offset among the strings, or "//" and the same in base 64. */
static struct span section_name(const struct loader *loader, struct span field)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct span name = padded_name(field);
    uint64_t offset = 0;
    if (span_starts_with(name, SPAN("//")))
        for (size_t i = 2; i < name.size; i++)
            offset = offset * 64 + (uint64_t)(strchrnul(digits, name.data[i]) - digits);
    else if (span_starts_with(name, SPAN("/")))
        span_to_u64(span_from(name, 1), 10, &offset);
    if (offset) {
        struct cursor strings = cursor_of(loader->file->contents);
        cursor_seek(&strings, loader->strings_at + offset);
        name = padded_name(cursor_take(&strings, MIN(cursor_left(&strings), 32)));
    }
    /* What follows a "$" only orders the sections that the linker joins. */
    struct span stem;
    span_cut(&name, '$', &stem);
    return stem;
}

/* The runtime marks both ends of these sections with a byte that raw profiles leave out. */
static void drop_end_marks(struct object_section *section)
{
    /* Names never start with a zero, so they show whether a runtime with marks was linked. */
    const bool is_marked =
        section->role == SECTION_COUNTERS || section->role == SECTION_BITMAP ||
        (section->role == SECTION_NAMES && span_starts_with(section->stored, SPAN("\0")));
    if (!is_marked || section->size < 2)
        return;
    section->address++;
    section->size -= 2;
    if (section->stored.size)
        section->stored =
            span_slice(section->stored, 1, MIN(section->stored.size - 1, section->size));
}

/* The runtime writes the GUID of the CodeView record as the build id. */
static void find_build_id(struct object_file *file, struct span directory)
{
    for (size_t at = 0; at + DEBUG_ENTRY_SIZE <= directory.size; at += DEBUG_ENTRY_SIZE) {
        struct cursor record = cursor_of(file->contents);
        cursor_seek(&record, load_u32(directory.data + at + 24));
        if (load_u32(directory.data + at + 12) == DEBUG_TYPE_CODEVIEW &&
            span_equal(cursor_take(&record, 4), SPAN("RSDS")))
            file->build_id = cursor_take(&record, 16);
    }
}

static struct error *read_section(const struct loader *loader, struct cursor *in)
{
    struct object_file *const file = loader->file;
    const struct span name = section_name(loader, cursor_take(in, 8));
    const uint32_t memory_size = cursor_u32(in);
    const uint32_t address = cursor_u32(in);
    const uint32_t file_size = cursor_u32(in);
    const uint32_t offset = cursor_u32(in);
    cursor_take(in, 16);
    struct object_section section = {.address = loader->image_base + address,
                                     .size = file->is_linked ? memory_size : file_size};
    if (offset)
        TRY(object_slice(file->contents, offset, MIN(section.size, file_size), "a section",
                         &section.stored));
    const uint64_t debug_at = (uint32_t)(loader->debug_address - address);
    if (loader->debug_size && debug_at + loader->debug_size <= section.stored.size)
        find_build_id(file, span_slice(section.stored, debug_at, loader->debug_size));
    if (!object_role_of(file, name, &section.role))
        return NULL;
    if (file->is_linked)
        drop_end_marks(&section);
    TRY_ALLOC(vector_push(&file->sections, section));
    return NULL;
}

struct error *coff_load(struct object_file *file)
{
    struct loader loader = {.file = file};
    struct cursor in = cursor_of(file->contents);
    file->is_linked = span_starts_with(file->contents, SPAN("MZ"));
    if (file->is_linked) {
        cursor_seek(&in, PE_OFFSET_AT);
        cursor_seek(&in, cursor_u32(&in));
        if (!span_equal(cursor_take(&in, 4), SPAN("PE\0\0")))
            return error_new(ERROR_UNSUPPORTED, "starts like a COFF image, but has no PE header");
    }
    if (is_big_object(file->contents))
        read_big_header(&loader, &in);
    else
        read_header(&loader, &in);
    TRY(cursor_check(&in, "the COFF header"));
    cursor_require(&in, loader.section_count, SECTION_HEADER_SIZE);
    TRY(cursor_check(&in, "the section table"));
    /* The strings come last, so they show whether an object is whole. */
    struct cursor strings = cursor_of(file->contents);
    if (loader.strings_at) {
        cursor_seek(&strings, loader.strings_at);
        cursor_seek(&strings, loader.strings_at + cursor_u32(&strings));
    }
    TRY(cursor_check(&strings, "the string table"));
    for (uint32_t i = 0; i < loader.section_count; i++)
        TRY(read_section(&loader, &in));
    return NULL;
}
