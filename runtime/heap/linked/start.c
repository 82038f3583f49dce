/* The linked build's part in the life of a process. */
#include "heap/build.h"
#include "heap/linked/hooks.h"
#include "heap/linked/slots.h"
#include "heap/next.h"
#include "heap/shadow.h"
#include "heap/symbols.h"

extern OPTIONAL const bool __memprof_histogram;

void pmh_build_prepare(void)
{
    pmh_histogram_mode = &__memprof_histogram && __memprof_histogram;
    pmh_shadow_map();
    /*
     * glibc sets its allocator up at the first call, without a lock: it counts on pthread_create to
     * have allocated. That call is now ours, so two threads could be first at once.
     */
    __libc_free(__libc_memalign(MIN_ALIGNMENT, 1));
}

/* A library that is opened with RTLD_DEEPBIND finds libc's allocator first. */
static void redirect_libc(void)
{
    static void *original;
#define X(name) {#name, name, &original},
    const struct redirection family[] = {NEXT_ALLOCATOR_FUNCTIONS(X) X(malloc_usable_size)};
#undef X
    const struct link_map *libc = pmh_libc_module();
    for (size_t i = 0; libc && i < sizeof family / sizeof *family; i++)
        if (pmh_is_unseen((uintptr_t)family[i].wrapper)) /* and not the program's own */
            pmh_redirect_symbols(libc, &family[i], 1);
}

void pmh_build_start(void)
{
    redirect_libc();
    pmh_slots_start();
    pmh_hooks_start();
}

/* The allocator is the runtime itself. */
bool pmh_is_in_allocator(uintptr_t address)
{
    (void)address;
    return false;
}

bool pmh_is_allocator_frame(uintptr_t address, uint32_t *flags) /* NOLINT(*-non-const-parameter) */
{
    (void)flags;
    return pmh_is_in_allocator(address);
}
