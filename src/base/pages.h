#pragma once

#include <stddef.h>

/*
 * Asks the kernel to back a large array with huge pages, which spares most page faults and makes
 * random access faster. Call it before the memory is first touched. Small arrays are left alone.
 */
void prefer_huge_pages(void *memory, size_t size);

/*
 * Maps an array that is about to be written all over in one call. Otherwise a page that is read
 * first faults twice. Small arrays are left alone.
 */
void populate_pages(void *memory, size_t size);

#define vector_prefer_huge_pages(vector) \
    prefer_huge_pages((vector)->items, (vector)->capacity * sizeof(*(vector)->items))
