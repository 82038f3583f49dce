#include "object/scopes.h"

#include "object/die_walk.h"

#include <dwarf.h>

static uint32_t number_of(Dwarf_Die *die, unsigned attribute)
{
    uint64_t value = 0;
    dwarf_number_of(die, attribute, &value);
    return (uint32_t)value;
}

static void describe(struct scope *scope, Dwarf_Die *die)
{
    scope->unread = NULL;
    scope->function = dwarf_linkage_name(die);
    scope->function_line = number_of(die, DW_AT_decl_line);
    if (!scope->caller)
        return;
    scope->call_file = number_of(die, DW_AT_call_file);
    scope->call_line = number_of(die, DW_AT_call_line);
    scope->call_column = number_of(die, DW_AT_call_column);
}

struct scope_reading {
    struct scopes *scopes;
    const struct split_ranges *split;
    struct map copies; /* from where a name is in the file to the first scope that has it */
    struct die_walk walk;
    VECTOR(uint32_t) scope_at_depth; /* like `caller` */
};

static void scope_reading_destroy(struct scope_reading *reading)
{
    map_destroy(&reading->copies);
    die_walk_destroy(&reading->walk);
    vector_destroy(&reading->scope_at_depth);
}

static struct error *describe_with_copy(struct scope_reading *reading, struct scope *scope)
{
    struct scopes *const scopes = reading->scopes;
    describe(scope, &reading->walk.die);
    if (!scope->function)
        return NULL;
    size_t other;
    if (map_find(&reading->copies, (uintptr_t)scope->function, &other)) {
        scope->function = scopes->all.items[other].function;
        return NULL;
    }
    TRY_ALLOC(map_add(&reading->copies, (uintptr_t)scope->function, scopes->all.count));
    TRY_ALLOC(scope->function = arena_copy_span(&scopes->names, span_of(scope->function)).data);
    return NULL;
}

/* Makes `*current` the scope of the DIE, if that is a function or an inlined call with code. */
static struct error *enter(struct scope_reading *reading, uint32_t *current)
{
    struct scopes *const scopes = reading->scopes;
    Dwarf_Die *const die = &reading->walk.die;
    const int tag = dwarf_tag(die);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
        return NULL;
    /* Calls that are inlined into discarded code keep offsets that reach over live code. */
    if (tag == DW_TAG_subprogram)
        *current = 0;
    else if (!*current)
        return NULL;
    const size_t range_count = scopes->map.ranges.count;
    TRY(die_add_ranges(die, reading->split, &scopes->map, (uint32_t)scopes->all.count));
    if (scopes->map.ranges.count == range_count)
        return NULL;
    struct scope scope = {.caller = *current, .unread = die->addr};
    if (reading->split)
        TRY(describe_with_copy(reading, &scope));
    TRY_ALLOC(vector_push(&scopes->all, scope));
    *current = (uint32_t)scopes->all.count;
    return NULL;
}

/* Functions also hide in namespaces, in classes and in other functions, so it looks everywhere. */
struct error *scopes_read(struct scopes *scopes, Dwarf_Die *root, const struct split_ranges *split,
                          const char *path)
{
    AUTO(scope_reading) reading = {.scopes = scopes, .split = split};
    TRY(die_walk_begin(&reading.walk, root, path));
    scopes->dwarf = reading.walk.dwarf;
    TRY_ALLOC(vector_push(&reading.scope_at_depth, 0));
    while (reading.walk.ancestors.count) {
        reading.scope_at_depth.count = reading.walk.ancestors.count;
        uint32_t current = reading.scope_at_depth.items[reading.scope_at_depth.count - 1];
        TRY(enter(&reading, &current));
        TRY_ALLOC(vector_push(&reading.scope_at_depth, current));
        TRY(die_walk_step(&reading.walk));
    }
    range_map_seal(&scopes->map);
    return NULL;
}

static const struct scope *described(struct scopes *scopes, uint32_t index)
{
    struct scope *const scope = &scopes->all.items[index];
    Dwarf_Die die;
    if (scope->unread && dwarf_die_addr_die(scopes->dwarf, scope->unread, &die))
        describe(scope, &die);
    return scope;
}

const struct scope *scopes_find(struct scopes *scopes, uint64_t address)
{
    uint32_t index;
    return range_map_find(&scopes->map, address, &index) ? described(scopes, index) : NULL;
}

const struct scope *scopes_caller(struct scopes *scopes, const struct scope *scope)
{
    return scope->caller ? described(scopes, scope->caller - 1) : NULL;
}

void scopes_destroy(struct scopes *scopes)
{
    vector_destroy(&scopes->all);
    range_map_destroy(&scopes->map);
    arena_destroy(&scopes->names);
}
