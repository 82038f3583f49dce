/* Looking up the functions behind our overrides. */
#include "heap/next.h"

#include "heap/symbols.h"

struct next_functions pmh_next;

void pmh_find_next(void)
{
#define X(name) pmh_next.name = (__typeof__(pmh_next.name))dlsym(RTLD_NEXT, #name);
    NEXT_FUNCTIONS_OF_BUILD(X)
    NEXT_FUNCTIONS(X)
#undef X
    /* A library that fakes the time would falsify ours, and may not be ready this early. */
    const struct link_map *libc = pmh_libc_module();
    const Elf64_Sym *clock = libc ? pmh_symbol_in(libc, "clock_gettime") : NULL;
    if (clock && ELF64_ST_TYPE(clock->st_info) == STT_FUNC)
        pmh_next.clock_gettime = (__typeof__(&clock_gettime))(libc->l_addr + clock->st_value);
}
