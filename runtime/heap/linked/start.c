/* The linked build's part in the life of a process. */
#include "heap/build.h"
#include "heap/linked/hooks.h"
#include "heap/linked/slots.h"
#include "heap/next.h"
#include "heap/shadow.h"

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

void pmh_build_start(void)
{
    pmh_slots_start();
    pmh_hooks_start();
}

/* The allocator is the runtime itself, and moves a block under the lock of its shard. */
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

bool pmh_block_moves_stop(void)
{
    return true;
}

void pmh_block_moves_resume(void)
{
}
