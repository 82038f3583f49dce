#include "object/split_dwarf.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cursor.h"

#include <dwarf.h>
#include <unistd.h>

#define CELL_SIZE ((size_t)4)
#define RANGE_LISTS_COLUMN 8 /* in the index of DWARF 5 */

/* These columns have the same numbers in GNU's index and in that of DWARF 5. */
static const struct {
    uint32_t column;
    const char *name;
} sliced_sections[SLICED_SECTION_COUNT] = {
    {1, ".debug_info.dwo"},
    {3, ".debug_abbrev.dwo"},
    {6, ".debug_str_offsets.dwo"},
};

static struct error *read_index(struct split_dwarf *split, struct span index)
{
    struct cursor in = {.input = index, .big_endian = split->package.object.big_endian};
    in.is_part = true;
    cursor_u32(&in); /* the version */
    const uint64_t columns = cursor_u32(&in), units = cursor_u32(&in), slots = cursor_u32(&in);
    struct cursor ids = cursor_take_part(&in, slots * 8);
    struct cursor rows = cursor_take_part(&in, slots * CELL_SIZE);
    split->columns = cursor_take_array(&in, columns, CELL_SIZE);
    split->offsets = cursor_take_array(&in, units, columns * CELL_SIZE);
    split->sizes = cursor_take_array(&in, units, columns * CELL_SIZE);
    TRY(cursor_check(&in, "the unit index"));
    for (uint64_t i = 0; i < slots; i++) {
        const uint64_t id = cursor_u64(&ids), row = cursor_u32(&rows);
        if (row && row <= units)
            TRY_ALLOC(map_add(&split->rows, id, row - 1));
    }
    return NULL;
}

static void hide_section(struct elf_section section)
{
    section.header.sh_name = 0;
    gelf_update_shdr(section.handle, &section.header);
}

static struct error *open_package(struct split_dwarf *split, const char *path)
{
    struct span index;
    TRY(object_file_open(&split->package.object, path));
    for (size_t i = 0; i < SLICED_SECTION_COUNT; i++)
        TRY(elf_file_read_named(&split->package.object, sliced_sections[i].name, &split->whole[i]));
    TRY(elf_file_read_named(&split->package.object, ".debug_cu_index", &index));
    /* libdw 0.188 ignores the .dwo sections beside an index; later ones would apply it again. */
    hide_section(elf_file_section(&split->package.object, ".debug_cu_index"));
    hide_section(elf_file_section(&split->package.object, ".debug_tu_index"));
    return error_context(read_index(split, index), "%s: section .debug_cu_index", path);
}

/* Makes `path` the C string `start` + `middle` + `end`. False if there is no such file. */
static bool locate(struct buffer *path, struct span start, const char *middle, const char *end)
{
    path->size = 0;
    buffer_printf(path, "%.*s%s%s%c", (int)start.size, start.data, middle, end, '\0');
    return !path->failed && access(path->data, F_OK) == 0;
}

static bool locate_package(struct buffer *path, const char *binary_path)
{
    const struct span whole = span_of(binary_path);
    const char *const suffix = strrchr(binary_path, '.');
    const bool is_debug_file = suffix && strcmp(suffix, ".debug") == 0;
    return locate(path, whole, ".dwp", "") ||
           (is_debug_file &&
            locate(path, span_slice(whole, 0, whole.size - strlen(suffix)), ".dwp", ""));
}

struct error *split_dwarf_open(struct split_dwarf *split, const struct object_file *binary)
{
    split->binary_path = binary->path;
    split->stripped_path = binary->stripped_path ?: binary->path;
    AUTO(buffer) path = {0};
    if (locate_package(&path, split->binary_path) || locate_package(&path, split->stripped_path))
        return open_package(split, path.data);
    return buffer_check(&path);
}

void split_dwarf_destroy(struct split_dwarf *split)
{
    dwarf_file_destroy(&split->loose);
    dwarf_file_destroy(&split->package);
    map_destroy(&split->rows);
}

static uint64_t cell(const struct split_dwarf *split, struct span table, size_t row, size_t column)
{
    return load_uint(table.data + row * split->columns.size + column * CELL_SIZE, CELL_SIZE,
                     split->package.object.big_endian);
}

/* Cuts `*section` down to the part that the index gives a unit, if it gives it one. */
static bool cut_slice(const struct split_dwarf *split, size_t row, uint32_t wanted_column,
                      struct span *section)
{
    for (size_t column = 0; column < split->columns.size / CELL_SIZE; column++) {
        const uint64_t offset = cell(split, split->offsets, row, column);
        const uint64_t size = cell(split, split->sizes, row, column);
        if (cell(split, split->columns, 0, column) == wanted_column &&
            offset + size <= section->size) {
            *section = span_slice(*section, offset, size);
            return true;
        }
    }
    return false;
}

static bool narrow_section(struct split_dwarf *split, size_t which, size_t row)
{
    const struct elf_section section =
        elf_file_section(&split->package.object, sliced_sections[which].name);
    Elf_Data *const data = elf_getdata(section.handle, NULL);
    struct span slice = split->whole[which];
    if (!data || !cut_slice(split, row, sliced_sections[which].column, &slice))
        return false;
    data->d_buf = (void *)slice.data;
    data->d_size = slice.size;
    return true;
}

static struct error *begin_packaged_unit(struct split_dwarf *split, size_t row)
{
    dwarf_end(TAKE(split->package.dwarf));
    for (size_t i = 0; i < SLICED_SECTION_COUNT; i++)
        if (!narrow_section(split, i, row))
            return error_new(ERROR_MALFORMED, "%s: damaged: the unit index does not fit %s",
                             split->package.object.path, sliced_sections[i].name);
    return dwarf_file_begin(&split->package);
}

/* 0 if it has none. */
static uint64_t unit_id(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static bool find_unit(Dwarf *dwarf, uint64_t id, Dwarf_Die *root)
{
    Dwarf_CU *unit = NULL;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, root, NULL) == 0)
        if (unit_id(unit) == id)
            return true;
    return false;
}

const char *split_dwarf_name(Dwarf_Die *skeleton)
{
    Dwarf_Attribute name;
    return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &name)
                                ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &name))
               ?: "";
}

static bool is_one_type_unit(struct span units, bool big_endian)
{
    struct cursor in = {.input = units, .big_endian = big_endian};
    const uint32_t short_size = cursor_u32(&in);
    const uint64_t size = short_size == UINT32_MAX ? cursor_u64(&in) : short_size;
    return size == cursor_left(&in) && cursor_u16(&in) >= 5 && cursor_u8(&in) == DW_UT_split_type;
}

/*
 * libdw would take the skeleton's sections, which -gsplit-dwarf=single leaves in the same file, or
 * the first of the sections that gcc gives its type units.
 */
static struct error *open_loose(struct dwarf_file *file, const char *path)
{
    TRY(object_file_open(&file->object, path));
    for (struct elf_section section = {0}; elf_file_next_section(&file->object, &section);) {
        struct span units = SPAN("");
        if (strcmp(section.name, ".debug_info.dwo") == 0)
            TRY(elf_file_read(&file->object, &section, &units));
        if (!strstr(section.name, ".dwo") || is_one_type_unit(units, file->object.big_endian))
            hide_section(section);
    }
    return dwarf_file_begin(file);
}

static struct span folder_of(const char *path)
{
    return (struct span){path, (size_t)(basename(path) - path)};
}

static struct error *find_loose(struct split_dwarf *split, Dwarf_Die *skeleton,
                                const struct dwarf_file **file, Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    const char *const name = split_dwarf_name(skeleton);
    const char *const built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    const struct {
        struct span folder;
        const char *separator, *name;
    } places[] = {
        {span_of(name[0] == '/' ? "" : built_in ?: "."), "/", name},
        {folder_of(split->binary_path), "", name},
        {folder_of(split->binary_path), "", basename(name)},
        {folder_of(split->stripped_path), "", name},
        {folder_of(split->stripped_path), "", basename(name)},
    };
    AUTO(buffer) path = {0};
    for (size_t i = 0; i < ARRAY_SIZE(places) && name[0] && !*file; i++) {
        if (!locate(&path, places[i].folder, places[i].separator, places[i].name))
            continue;
        dwarf_file_destroy(&split->loose);
        TRY(open_loose(&split->loose, path.data));
        if (find_unit(split->loose.dwarf, unit_id(skeleton->cu), root))
            *file = &split->loose;
    }
    return buffer_check(&path);
}

struct error *split_dwarf_find(struct split_dwarf *split, Dwarf_Die *skeleton,
                               const struct dwarf_file **file, Dwarf_Die *root)
{
    *file = NULL;
    const uint64_t id = unit_id(skeleton->cu);
    size_t row;
    if (!map_find(&split->rows, id, &row))
        return find_loose(split, skeleton, file, root);
    TRY(begin_packaged_unit(split, row));
    if (find_unit(split->package.dwarf, id, root))
        *file = &split->package;
    return NULL;
}

struct span split_dwarf_addresses(Dwarf_Die *skeleton, struct span section)
{
    Dwarf_Attribute attribute;
    Dwarf_Word base;
    if (dwarf_formudata(dwarf_attr(skeleton, DW_AT_addr_base, &attribute)
                            ?: dwarf_attr(skeleton, DW_AT_GNU_addr_base, &attribute),
                        &base) != 0 ||
        base > section.size)
        return SPAN("");
    return span_from(section, base);
}

struct error *split_dwarf_range_lists(struct split_dwarf *split, Dwarf_Die *skeleton,
                                      struct span *lists)
{
    size_t row;
    const bool is_packaged = map_find(&split->rows, unit_id(skeleton->cu), &row);
    TRY(elf_file_read_named(is_packaged ? &split->package.object : &split->loose.object,
                            ".debug_rnglists.dwo", lists));
    if (is_packaged && !cut_slice(split, row, RANGE_LISTS_COLUMN, lists))
        *lists = SPAN("");
    return NULL;
}
