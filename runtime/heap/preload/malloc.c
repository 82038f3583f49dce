/* The malloc family. Each call goes on to the function that the program would have reached. */
#include "heap/next.h"
#include "heap/preload/watch.h"
#include "heap/process.h"
#include "heap/settings.h"
#include "heap/symbols.h"

#include <errno.h>
#include <stdlib.h>

/* Until the start, and in a program that we leave alone, nothing of ours is on the stack. */
#define PASS_ON_UNLESS_RECORDING(call) \
    if (unlikely(!pmh_is_recording())) \
    return pmh_prepare(), pmh_next.call

/* It turns a request beyond max_allocation_size_mb into one that no allocator accepts. */
HOT_INLINE size_t limited(size_t size)
{
    return unlikely(size > pmh_settings.max_allocation_size) ? SIZE_MAX / 2 + 1 : size;
}

HOT_INLINE void *allocated(void *block, size_t size, const struct caller *caller)
{
    if (likely(pmh_watch_allocated(block, size, caller)))
        return block;
    if (errno == ENOMEM)
        pmh_allocation_failed(size, caller);
    return NULL;
}

#define ALLOCATE(name, size, arguments, limited_arguments) \
    PASS_ON_UNLESS_RECORDING(name arguments);              \
    if (!watch_begin())                                    \
        return pmh_next.name arguments;                    \
    return allocated(pmh_next.name limited_arguments, size, CALLER)

/* Each function has a local name too, since the exported one may lead to the program's own. */
#define DEFINE(type, name, parameters)                                        \
    static UNSEEN type own_##name parameters;                                 \
    EXPORTED __attribute__((weak, alias("own_" #name))) type name parameters; \
    static UNSEEN type own_##name parameters

DEFINE(void *, malloc, (size_t size))
{
    ALLOCATE(malloc, size, (size), (limited(size)));
}

DEFINE(void *, calloc, (size_t count, size_t size))
{
    const size_t total = product(count, size);
    ALLOCATE(calloc, total, (count, size), (count, limited(total) == total ? size : SIZE_MAX));
}

DEFINE(void *, memalign, (size_t alignment, size_t size))
{
    ALLOCATE(memalign, size, (alignment, size), (alignment, limited(size)));
}

DEFINE(void *, aligned_alloc, (size_t alignment, size_t size))
{
    ALLOCATE(aligned_alloc, size, (alignment, size), (alignment, limited(size)));
}

DEFINE(void *, valloc, (size_t size))
{
    ALLOCATE(valloc, size, (size), (limited(size)));
}

DEFINE(void *, pvalloc, (size_t size))
{
    ALLOCATE(pvalloc, round_up(size, (size_t)getpagesize()), (size), (limited(size)));
}

DEFINE(int, posix_memalign, (void **result, size_t alignment, size_t size))
{
    PASS_ON_UNLESS_RECORDING(posix_memalign(result, alignment, size));
    if (!watch_begin())
        return pmh_next.posix_memalign(result, alignment, size);
    const int error = pmh_next.posix_memalign(result, alignment, limited(size));
    pmh_watch_allocated(error ? NULL : *result, size, CALLER);
    if (error == ENOMEM)
        pmh_allocation_failed(size, CALLER);
    return error;
}

DEFINE(void *, realloc, (void *old, size_t size))
{
    if (!old) {
        ALLOCATE(realloc, size, (old, size), (old, limited(size)));
    }
    PASS_ON_UNLESS_RECORDING(realloc(old, size));
    struct move move;
    if (!pmh_watch_move_begin(&move, old))
        return pmh_next.realloc(old, size);
    const bool must_stay =
        size == 0 && !pmh_settings.allocator_frees_and_returns_null_on_realloc_zero;
    void *block = pmh_next.realloc(old, must_stay ? 1 : limited(size));
    if (!pmh_watch_move_end(&move, block, size, size == 0, CALLER) && size > 0)
        pmh_allocation_failed(size, CALLER);
    return block;
}

DEFINE(void, free, (void *block))
{
    if (unlikely(!pmh_is_recording()))
        pmh_prepare();
    if (!pmh_is_recording() || !pmh_watch_freeing(block)) {
        pmh_next.free(block);
        return;
    }
    pmh_next.free(block);
    watch_end();
}

void pmh_watch_malloc_family(void)
{
#define X(name) {#name, own_##name, (void **)&pmh_next.name},
    static const struct redirection family[] = {NEXT_ALLOCATOR_FUNCTIONS(X)};
#undef X
    for (size_t i = 0; i < sizeof family / sizeof *family; i++) {
        const struct link_map *module =
            pmh_module_defining(pmh_own_module()->l_next, family[i].name);
        if (module)
            pmh_redirect_symbols(module, &family[i], 1);
    }
}
