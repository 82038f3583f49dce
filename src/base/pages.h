#pragma once

#include <stddef.h>

/*
 * Asks the kernel to back a large array with huge pages, which spares most page faults and makes
 * random access faster. Call it before the memory is first touched. Small arrays are left alone.
 */
void prefer_huge_pages(void *memory, size_t size);

#define vector_prefer_huge_pages(vector) \
    prefer_huge_pages((vector)->items, (vector)->capacity * sizeof(*(vector)->items))
