#include "object/annotated_variables.h"

#include "object/dwarf_unit.h"

#include <dwarf.h>

enum {
    TAG_LLVM_ANNOTATION = 0x6000
};

static void read_annotation(Dwarf_Die *die, struct annotated_variable *variable)
{
    Dwarf_Attribute value;
    const char *const key = dwarf_diename(die);
    if (!key || !dwarf_attr(die, DW_AT_const_value, &value))
        return;
    if (strcmp(key, "Function Name") == 0)
        variable->function_name = dwarf_formstring(&value);
    else if (strcmp(key, "CFG Hash") == 0)
        variable->has_hash = dwarf_formudata(&value, &variable->hash) == 0;
    else if (strcmp(key, "Num Counters") == 0)
        dwarf_formudata(&value, &variable->counter_count);
    else if (strcmp(key, "Num BitmapBits") == 0)
        dwarf_formudata(&value, &variable->bitmap_bits);
}

static struct error *visit_variable(void *context, struct dwarf_unit *unit, Dwarf_Die *function,
                                    Dwarf_Die *die)
{
    const struct annotated_variable_visitor *const visitor = context;
    struct annotated_variable variable = {.name = dwarf_diename(die) ?: "",
                                          .function = function->addr};
    variable.is_bitmap = span_starts_with(span_of(variable.name), SPAN("__profbm_"));
    if (!variable.is_bitmap && !span_starts_with(span_of(variable.name), SPAN("__profc_")))
        return NULL;
    Dwarf_Die child;
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == TAG_LLVM_ANNOTATION)
            read_annotation(&child, &variable);
    variable.has_address = dwarf_unit_variable_address(unit, die, &variable.address);
    variable.function_has_code = dwarf_hasattr(function, DW_AT_low_pc);
    if (visitor->with_sources) {
        variable.linkage_name = dwarf_linkage_name(function);
        variable.file = dwarf_unit_declaring_file(unit, function);
        dwarf_number_of(function, DW_AT_decl_line, &variable.line);
    }
    return visitor->visit(visitor->context, &variable);
}

static struct error *note_missing_unit(void *context, const char *dwo_name)
{
    const struct annotated_variable_visitor *const visitor = context;
    return visitor->missing_unit(visitor->context, dwo_name);
}

struct error *annotated_variables_visit(struct object_file *file, const struct debug_search *search,
                                        const struct annotated_variable_visitor *visitor)
{
    AUTO(dwarf_file) debug = {.object = TAKE(*file)};
    TRY(dwarf_file_begin(&debug));
    const char *missing = NULL;
    TRY(dwarf_file_join_dwz(&debug, search, &missing));
    if (missing)
        return error_note(error_new(ERROR_MISMATCH,
                                    "%s: part of its debug info is in %s, which is missing",
                                    debug.object.path, missing),
                          "say where it is with --debug-file-directory or --debuginfod");
    return dwarf_visit_dies(&debug, &(struct die_visitor){DW_TAG_variable, visit_variable,
                                                          note_missing_unit, (void *)visitor});
}
