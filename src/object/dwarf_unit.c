#include "object/dwarf_unit.h"

#include "base/cursor.h"
#include "object/die_walk.h"
#include "object/split_dwarf.h"

#include <dwarf.h>

static struct error *walk_unit(const struct dwarf_file *file, struct dwarf_unit *unit,
                               const struct die_visitor *visitor)
{
    AUTO(die_walk) walk = {0};
    TRY(die_walk_begin(&walk, &unit->root, file->object.path));
    while (walk.ancestors.count) {
        const bool wanted = dwarf_tag(&walk.die) == visitor->tag && dwarf_haschildren(&walk.die);
        if (wanted)
            TRY(visitor->visit(visitor->context, unit,
                               &walk.ancestors.items[walk.ancestors.count - 1], &walk.die));
        TRY(wanted ? die_walk_skip(&walk) : die_walk_step(&walk));
    }
    return NULL;
}

static struct error *walk_split_unit(struct split_dwarf *split, struct dwarf_unit *unit,
                                     const struct die_visitor *visitor)
{
    const struct dwarf_file *holder;
    if (!split->binary_path)
        TRY(split_dwarf_open(split, unit->binary));
    TRY(split_dwarf_find(split, &unit->skeleton, &holder, &unit->root));
    return holder ? walk_unit(holder, unit, visitor)
                  : visitor->missing_unit(visitor->context, split_dwarf_name(&unit->skeleton));
}

struct error *dwarf_visit_dies(struct dwarf_file *file, const struct die_visitor *visitor)
{
    struct span addresses;
    TRY(elf_file_read_named(&file->object, ".debug_addr", &addresses));
    AUTO(split_dwarf) split = {0};
    struct dwarf_unit unit = {.binary = &file->object};
    Dwarf_CU *handle = NULL;
    uint8_t type;
    int result;
    while (
        !(result = dwarf_get_units(file->dwarf, handle, &handle, NULL, &type, &unit.root, NULL))) {
        if (type != DW_UT_compile && type != DW_UT_partial && type != DW_UT_skeleton)
            continue;
        unit.skeleton = unit.root;
        unit.addresses = split_dwarf_addresses(&unit.skeleton, addresses);
        /* With -fsplit-dwarf-inlining, libdw takes a DWARF 4 skeleton for a whole unit. */
        TRY(*split_dwarf_name(&unit.skeleton) ? walk_split_unit(&split, &unit, visitor)
                                              : walk_unit(file, &unit, visitor));
    }
    return result < 0 ? dwarf_failure(file->object.path) : NULL;
}

/* dwarf_getlocation() would cache each expression, and cannot follow a unit that we have joined. */
bool dwarf_unit_variable_address(const struct dwarf_unit *unit, Dwarf_Die *variable,
                                 uint64_t *address)
{
    Dwarf_Attribute location;
    Dwarf_Block block;
    if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) != 0)
        return false;
    struct cursor in = cursor_of((struct span){(const char *)block.data, block.length});
    const uint8_t operation = cursor_u8(&in);
    if (operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index) {
        const uint64_t index = cursor_uleb128(&in);
        in = cursor_of(unit->addresses);
        cursor_take_array(&in, index, unit->binary->pointer_size);
    } else if (operation != DW_OP_addr) {
        return false;
    }
    in.big_endian = unit->binary->big_endian;
    *address = cursor_uint(&in, unit->binary->pointer_size);
    return !in.needed;
}

const char *dwarf_unit_declaring_file(struct dwarf_unit *unit, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0)
        return NULL;
    /* After link-time optimisation, the declaration may stand in another unit. */
    Dwarf_Die owner = unit->skeleton;
    if (unit->root.cu == unit->skeleton.cu)
        dwarf_cu_die(attribute.cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL);
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&owner, &files, NULL) != 0)
        return NULL;
    const char *const path = dwarf_filesrc(files, index, NULL, NULL);
    const char *const folder = dwarf_formstring(dwarf_attr(&owner, DW_AT_comp_dir, &attribute));
    if (path && folder && span_starts_with(span_of(path), span_of(folder)) &&
        path[strlen(folder)] == '/')
        return path + strlen(folder) + 1;
    return path;
}
