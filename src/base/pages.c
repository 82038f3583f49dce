#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_WORTHWHILE = 4 << 20
};

void prefer_huge_pages(void *memory, size_t size)
{
    /* Whole pages, so that the mapping stays in one piece and realloc() can still move it. */
    const uintptr_t start = (uintptr_t)memory & ~((uintptr_t)getpagesize() - 1);
    if (memory && size >= SMALLEST_WORTHWHILE)
        madvise((void *)start, (uintptr_t)memory + size - start, MADV_HUGEPAGE);
}
