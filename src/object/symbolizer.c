#include "object/symbolizer.h"

#include "object/die_walk.h"
#include "object/split_dwarf.h"

#include <dwarf.h>

/* A function, or one inlined call of a function. */
struct scope {
    Dwarf_Die die;
    uint32_t caller; /* one more than the index of the scope that it is inlined into, or 0 */
};

struct source_unit {
    Dwarf_Die die; /* the skeleton, if the unit is split */
    bool is_read;
    const char *folder;
    struct line_table lines;
    VECTOR(struct scope) scopes;
    struct range_map scope_map;
};

static void source_unit_destroy(struct source_unit *unit)
{
    line_table_destroy(&unit->lines);
    vector_destroy(&unit->scopes);
    range_map_destroy(&unit->scope_map);
}

static struct error *add_ranges(struct range_map *map, Dwarf_Die *die, uint32_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start) /* linkers move the code that they discard to address 0 */
            TRY(range_map_add(map, start, end, value));
    return NULL;
}

/* Where the copies of an inline function became one, the first unit describes it. */
static uint32_t rank_of_unit(size_t index)
{
    return UINT32_MAX - (uint32_t)index;
}

struct error *symbolizer_begin(struct symbolizer *symbolizer)
{
    TRY(dwarf_file_begin(&symbolizer->file));
    TRY(line_sections_read(&symbolizer->line_sections, &symbolizer->file.elf));
    Dwarf *const dwarf = symbolizer->file.dwarf;
    Dwarf_CU *handle = NULL;
    Dwarf_Die die;
    uint8_t type;
    int result;
    while (!(result = dwarf_get_units(dwarf, handle, &handle, NULL, &type, &die, NULL))) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        TRY(add_ranges(&symbolizer->unit_map, &die, rank_of_unit(symbolizer->units.count)));
        TRY_ALLOC(vector_push(&symbolizer->units, (struct source_unit){.die = die}));
    }
    range_map_seal(&symbolizer->unit_map);
    return result < 0 ? dwarf_failure(symbolizer->file.elf.path) : NULL;
}

/* Makes `*scope` that of the DIE, if the DIE is a function or an inlined call, and has code. */
static struct error *enter_scope(struct source_unit *unit, Dwarf_Die *die, uint32_t *scope)
{
    const int tag = dwarf_tag(die);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
        return NULL;
    const size_t range_count = unit->scope_map.ranges.count;
    TRY(add_ranges(&unit->scope_map, die, (uint32_t)unit->scopes.count));
    if (unit->scope_map.ranges.count == range_count)
        return NULL;
    const uint32_t caller = tag == DW_TAG_inlined_subroutine ? *scope : 0;
    TRY_ALLOC(vector_push(&unit->scopes, (struct scope){*die, caller}));
    *scope = (uint32_t)unit->scopes.count;
    return NULL;
}

/* Functions also hide in namespaces, in classes and in other functions, so it looks everywhere. */
static struct error *read_scopes(struct source_unit *unit, Dwarf_Die *root, const char *path)
{
    AUTO(die_walk) walk = {0};
    AUTO_VECTOR(uint32_t) scope_at_depth = {0};
    TRY(die_walk_begin(&walk, root, path));
    while (walk.ancestors.count) {
        scope_at_depth.count = walk.ancestors.count - 1;
        uint32_t scope = scope_at_depth.count ? scope_at_depth.items[scope_at_depth.count - 1] : 0;
        TRY(enter_scope(unit, &walk.die, &scope));
        TRY_ALLOC(vector_push(&scope_at_depth, scope));
        TRY(die_walk_step(&walk));
    }
    range_map_seal(&unit->scope_map);
    return NULL;
}

static unsigned clang_release_of(Dwarf_Die *unit)
{
    static const char words[] = "clang version ";
    const char *const found = strstr(dwarf_string_of(unit, DW_AT_producer) ?: "", words);
    return found ? (unsigned)strtoul(found + strlen(words), NULL, 10) : 0;
}

static struct error *read_unit(struct symbolizer *symbolizer, struct source_unit *unit)
{
    const char *const path = symbolizer->file.elf.path;
    unit->folder = dwarf_string_of(&unit->die, DW_AT_comp_dir);
    uint64_t offset;
    if (dwarf_number_of(&unit->die, DW_AT_stmt_list, &offset))
        TRY(error_context(line_table_read(&unit->lines, &symbolizer->line_sections, offset),
                          "%s: damaged debug info: .debug_line", path));
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    if (!symbolizer->clang_release)
        symbolizer->clang_release = clang_release_of(split.addr ? &split : &unit->die);
    if (split.addr)
        return read_scopes(unit, &split, path);
    /* With -fsplit-dwarf-inlining the skeleton knows the functions that have inlined calls. */
    if (*split_dwarf_name(&unit->die) && !symbolizer->missing_part)
        symbolizer->missing_part = split_dwarf_name(&unit->die);
    return read_scopes(unit, &unit->die, path);
}

static uint32_t number_of(Dwarf_Die *die, unsigned attribute)
{
    uint64_t value = 0;
    dwarf_number_of(die, attribute, &value);
    return (uint32_t)value;
}

static struct source_frame place_of_address(const struct source_unit *unit, uint64_t address)
{
    const struct line_row *const row = line_table_find(&unit->lines, address);
    if (!row)
        return (struct source_frame){0};
    return (struct source_frame){
        .file = line_table_file(&unit->lines, row->file), .line = row->line, .column = row->column};
}

static struct source_frame place_of_call(const struct source_unit *unit, Dwarf_Die *call)
{
    return (struct source_frame){
        .file = line_table_file(&unit->lines, number_of(call, DW_AT_call_file)),
        .line = number_of(call, DW_AT_call_line),
        .column = number_of(call, DW_AT_call_column),
    };
}

struct error *symbolizer_find(struct symbolizer *symbolizer, uint64_t address,
                              struct source_frames *frames)
{
    frames->count = 0;
    uint32_t found;
    if (!range_map_find(&symbolizer->unit_map, address, &found))
        return NULL;
    struct source_unit *const unit = &symbolizer->units.items[rank_of_unit(found)];
    if (!unit->is_read) {
        source_unit_destroy(unit); /* in case an earlier attempt failed half way */
        TRY(read_unit(symbolizer, unit));
        unit->is_read = true;
    }
    if (!range_map_find(&unit->scope_map, address, &found))
        return NULL;
    struct source_frame frame = place_of_address(unit, address);
    for (struct scope *scope = &unit->scopes.items[found];;) {
        frame.function = dwarf_linkage_name(&scope->die);
        frame.function_line = number_of(&scope->die, DW_AT_decl_line);
        frame.compiler_folder = unit->folder;
        TRY_ALLOC(vector_push(frames, frame));
        if (!scope->caller)
            return NULL;
        frame = place_of_call(unit, &scope->die);
        scope = &unit->scopes.items[scope->caller - 1];
    }
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    vector_for_each(unit, &symbolizer->units)
        source_unit_destroy(unit);
    vector_destroy(&symbolizer->units);
    range_map_destroy(&symbolizer->unit_map);
    dwarf_file_destroy(&symbolizer->file);
}
