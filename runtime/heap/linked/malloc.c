/* The malloc family, with glibc's answers to odd arguments. */
#include "heap/linked/allocator.h"
#include "heap/next.h"
#include "heap/process.h"
#include "heap/settings.h"

#include <errno.h>
#include <stdlib.h>

HOT_INLINE void *checked(void *block, size_t size, const struct caller *caller)
{
    if (unlikely(!block)) {
        pmh_allocation_failed(size, caller);
        errno = ENOMEM;
    }
    return block;
}

HOT_INLINE void *reallocate(void *old, size_t size, const struct caller *caller)
{
    if (!old)
        return checked(pmh_allocate(size, caller), size, caller);
    if (size == 0 && pmh_settings.allocator_frees_and_returns_null_on_realloc_zero) {
        pmh_free(old);
        return NULL;
    }
    return checked(pmh_reallocate(old, size, caller), size, caller);
}

HOT_INLINE void *allocate_aligned(size_t size, size_t alignment, const struct caller *caller)
{
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    size_t power_of_two = 1;
    while (power_of_two < alignment)
        power_of_two *= 2;
    return checked(pmh_allocate_aligned(size, power_of_two, caller), size, caller);
}

OVERRIDE void *malloc(size_t size)
{
    return checked(pmh_allocate(size, CALLER), size, CALLER);
}

OVERRIDE void *calloc(size_t count, size_t size)
{
    return checked(pmh_allocate_zeroed(product(count, size), CALLER), product(count, size), CALLER);
}

OVERRIDE void *realloc(void *old, size_t size)
{
    return reallocate(old, size, CALLER);
}

OVERRIDE void *reallocarray(void *old, size_t count, size_t size)
{
    return reallocate(old, product(count, size), CALLER);
}

OVERRIDE void *memalign(size_t alignment, size_t size)
{
    return allocate_aligned(size, alignment, CALLER);
}

OVERRIDE void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate_aligned(size, alignment, CALLER);
}

OVERRIDE int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *block = allocate_aligned(size, alignment, CALLER);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

OVERRIDE void *valloc(size_t size)
{
    return allocate_aligned(size, (size_t)getpagesize(), CALLER);
}

OVERRIDE void *pvalloc(size_t size)
{
    const size_t page = (size_t)getpagesize();
    return allocate_aligned(size > LARGEST_ALLOCATION ? size : round_up(size, page), page, CALLER);
}

OVERRIDE void free(void *block)
{
    pmh_free(block);
}

OVERRIDE void cfree(void *block)
{
    pmh_free(block);
}

OVERRIDE void free_sized(void *block, size_t size)
{
    (void)size;
    free(block);
}

OVERRIDE void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment;
    (void)size;
    free(block);
}

/* The size that was asked for: accesses beyond it would not be counted. */
OVERRIDE size_t malloc_usable_size(void *block)
{
    pmh_prepare();
    return span_of(block) ? size_of_block_at(block) : pmh_next.malloc_usable_size(block);
}
