#include "object/die_walk.h"

/*
 * Asking an ancestor for its sibling would parse its whole subtree again, once for each level, so
 * we step over the ends of the child lists ourselves.
 */
struct error *die_walk_skip(struct die_walk *walk)
{
    Dwarf_Die next;
    const int result = dwarf_siblingof(&walk->die, &next);
    if (result <= 0) {
        walk->die = next;
        return result ? dwarf_failure(walk->path) : NULL;
    }
    char *position = next.addr ?: (char *)walk->end;
    for (; walk->ancestors.count && (position >= walk->end || !*position); position++)
        walk->ancestors.count--;
    if (walk->ancestors.count && !dwarf_die_addr_die(walk->dwarf, position, &walk->die))
        return dwarf_failure(walk->path);
    return NULL;
}

struct error *die_walk_step(struct die_walk *walk)
{
    Dwarf_Die child;
    const int result = dwarf_child(&walk->die, &child);
    if (result < 0)
        return dwarf_failure(walk->path);
    if (result > 0)
        return walk->ancestors.count ? die_walk_skip(walk) : NULL;
    TRY_ALLOC(vector_push(&walk->ancestors, walk->die));
    walk->die = child;
    return NULL;
}

struct error *die_walk_begin(struct die_walk *walk, Dwarf_Die *root, const char *path)
{
    Dwarf *const dwarf = dwarf_cu_getdwarf(root->cu);
    const Dwarf_Off start = dwarf_dieoffset(root);
    Dwarf_Off end;
    if (dwarf_nextcu(dwarf, start - dwarf_cuoffset(root), &end, NULL, NULL, NULL, NULL))
        return dwarf_failure(path);
    /* libdw takes a unit's length on trust, but does check the offset of a DIE. */
    if (end <= start || !dwarf_offdie(dwarf, end - 1, &(Dwarf_Die){0}))
        return error_note(
            error_new(ERROR_MALFORMED, "%s: damaged debug info: a unit has a wrong length", path),
            DAMAGED_FILE_NOTE);
    *walk = (struct die_walk){
        .die = *root, .dwarf = dwarf, .path = path, .end = (char *)root->addr + (end - start)};
    return die_walk_step(walk);
}

void die_walk_destroy(struct die_walk *walk)
{
    vector_destroy(&walk->ancestors);
}
