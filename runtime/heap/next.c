/* Looking up the functions behind our overrides. */
#include "heap/next.h"

struct next_functions pmh_next;

void pmh_find_next(void)
{
#define X(name) pmh_next.name = (__typeof__(pmh_next.name))dlsym(RTLD_NEXT, #name);
    NEXT_FUNCTIONS_OF_BUILD(X)
    NEXT_FUNCTIONS(X)
#undef X
}
