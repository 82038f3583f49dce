#include "object/symbolizer.h"

#include "object/line_table.h"
#include "object/scopes.h"
#include "object/split_dwarf.h"

#include <dwarf.h>

struct source_unit {
    Dwarf_Die die; /* the skeleton, if the unit is split */
    bool is_read;
    const char *folder;
    struct line_table lines;
    struct scopes scopes;
};

struct debug_index {
    struct dwarf_file file;
    struct split_dwarf split;
    struct line_sections line_sections;
    VECTOR(struct source_unit) units;
    struct range_map unit_map;
};

static void source_unit_destroy(struct source_unit *unit)
{
    line_table_destroy(&unit->lines);
    scopes_destroy(&unit->scopes);
}

/* Where the copies of an inline function became one, the first unit describes it. */
static uint32_t rank_of_unit(size_t index)
{
    return UINT32_MAX - (uint32_t)index;
}

struct error *symbolizer_open(struct symbolizer *symbolizer, struct object_file *file,
                              const struct debug_search *search)
{
    struct debug_index *const index = symbolizer->index = calloc(1, sizeof(*index));
    TRY_ALLOC(index);
    index->file.object = TAKE(*file);
    TRY(dwarf_file_begin(&index->file));
    TRY(line_sections_read(&index->line_sections, &index->file.object));
    Dwarf *const dwarf = index->file.dwarf;
    TRY(dwarf_file_join_dwz(&index->file, search, &symbolizer->missing_part));
    Dwarf_CU *handle = NULL;
    Dwarf_Die die;
    uint8_t type;
    int result;
    while (!(result = dwarf_get_units(dwarf, handle, &handle, NULL, &type, &die, NULL))) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        TRY(die_add_ranges(&die, NULL, &index->unit_map, rank_of_unit(index->units.count)));
        TRY_ALLOC(vector_push(&index->units, (struct source_unit){.die = die}));
    }
    range_map_seal(&index->unit_map);
    return result < 0 ? dwarf_failure(index->file.object.path) : NULL;
}

static unsigned clang_release_of(Dwarf_Die *unit)
{
    static const char words[] = "clang version ";
    const char *const found = strstr(dwarf_string_of(unit, DW_AT_producer) ?: "", words);
    return found ? (unsigned)strtoul(found + strlen(words), NULL, 10) : 0;
}

static struct error *read_scopes(struct symbolizer *symbolizer, struct source_unit *unit,
                                 Dwarf_Die *root, const struct split_ranges *split,
                                 const char *path)
{
    if (!symbolizer->clang_release)
        symbolizer->clang_release = clang_release_of(root);
    return scopes_read(&unit->scopes, root, split, path);
}

static struct error *read_split_scopes(struct symbolizer *symbolizer, struct source_unit *unit)
{
    struct debug_index *const index = symbolizer->index;
    struct object_file *const binary = &index->file.object;
    if (!index->split.binary_path)
        TRY(split_dwarf_open(&index->split, binary));
    const struct dwarf_file *holder;
    Dwarf_Die root;
    TRY(split_dwarf_find(&index->split, &unit->die, &holder, &root));
    if (!holder) {
        symbolizer->missing_part = symbolizer->missing_part ?: split_dwarf_name(&unit->die);
        /* With -fsplit-dwarf-inlining the skeleton knows the functions that have inlined calls. */
        return read_scopes(symbolizer, unit, &unit->die, NULL, binary->path);
    }
    struct split_ranges ranges;
    TRY(split_ranges_open(&ranges, binary, &index->split, &unit->die));
    return read_scopes(symbolizer, unit, &root, &ranges, holder->object.path);
}

static struct error *read_unit(struct symbolizer *symbolizer, struct source_unit *unit)
{
    struct debug_index *const index = symbolizer->index;
    const char *const path = index->file.object.path;
    unit->folder = dwarf_string_of(&unit->die, DW_AT_comp_dir);
    uint64_t offset;
    if (!symbolizer->missing_part && dwarf_hasattr(&unit->die, DW_AT_producer) &&
        !dwarf_string_of(&unit->die, DW_AT_producer))
        return dwarf_failure(path); /* the strings are gone, and with them every name */
    if (dwarf_number_of(&unit->die, DW_AT_stmt_list, &offset))
        TRY(error_context(line_table_read(&unit->lines, &index->line_sections, offset),
                          "%s: damaged debug info: .debug_line", path));
    else if (dwarf_hasattr(&unit->die, DW_AT_stmt_list))
        return dwarf_failure(path);
    return *split_dwarf_name(&unit->die) ? read_split_scopes(symbolizer, unit)
                                         : read_scopes(symbolizer, unit, &unit->die, NULL, path);
}

static struct source_frame place_of_address(const struct source_unit *unit, uint64_t address)
{
    const struct line_row *const row = line_table_find(&unit->lines, address);
    if (!row)
        return (struct source_frame){0};
    return (struct source_frame){
        .file = line_table_file(&unit->lines, row->file), .line = row->line, .column = row->column};
}

struct error *symbolizer_find(struct symbolizer *symbolizer, uint64_t address,
                              struct source_frames *frames)
{
    struct debug_index *const index = symbolizer->index;
    frames->count = 0;
    uint32_t found;
    if (!index || !range_map_find(&index->unit_map, address, &found))
        return NULL;
    struct source_unit *const unit = &index->units.items[rank_of_unit(found)];
    if (!unit->is_read) {
        source_unit_destroy(unit); /* in case an earlier attempt failed half way */
        TRY(read_unit(symbolizer, unit));
        unit->is_read = true;
    }
    struct source_frame frame = place_of_address(unit, address);
    const struct scope *scope = scopes_find(&unit->scopes, address);
    for (; scope; scope = scopes_caller(&unit->scopes, scope)) {
        frame.function = scope->function;
        frame.function_line = scope->function_line;
        frame.compiler_folder = unit->folder;
        TRY_ALLOC(vector_push(frames, frame));
        frame = (struct source_frame){.file = line_table_file(&unit->lines, scope->call_file),
                                      .line = scope->call_line,
                                      .column = scope->call_column};
    }
    return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    AUTO_FREE struct debug_index *index = TAKE(symbolizer->index);
    if (!index)
        return;
    vector_for_each(unit, &index->units)
        source_unit_destroy(unit);
    vector_destroy(&index->units);
    range_map_destroy(&index->unit_map);
    split_dwarf_destroy(&index->split);
    dwarf_file_destroy(&index->file);
}
