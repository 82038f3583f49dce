#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_FOR_HUGE_PAGES = 4 << 20,
    SMALLEST_TO_POPULATE = 256 << 10,
};

static void advise(void *memory, size_t size, int advice)
{
    /* Whole pages, so that the mapping stays in one piece and realloc() can still move it. */
    const uintptr_t start = (uintptr_t)memory & ~((uintptr_t)getpagesize() - 1);
    madvise((void *)start, (uintptr_t)memory + size - start, advice);
}

void prefer_huge_pages(void *memory, size_t size)
{
    if (memory && size >= SMALLEST_FOR_HUGE_PAGES)
        advise(memory, size, MADV_HUGEPAGE);
}

void populate_pages(void *memory, size_t size)
{
    if (size >= SMALLEST_TO_POPULATE)
        advise(memory, size, MADV_POPULATE_WRITE);
}
