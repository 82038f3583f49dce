#include "api/sized.h"

#include "base/number.h"

#include <string.h>

enum {
    LARGEST_SIZE = 4096 /* beyond it, the field was surely never set */
};

/* The size of a pointer is refused too: it comes from sizeof(pointer), and leaves no field. */
static bool is_struct_size(size_t size)
{
    return size > sizeof(size) && size <= LARGEST_SIZE && size % sizeof(size) == 0;
}

struct error *sized_import(void *ours, size_t our_size, const void *theirs)
{
    if (!theirs)
        return NULL;
    const size_t size = *(const size_t *)theirs;
    if (!is_struct_size(size))
        return error_new(ERROR_USAGE, "the options' size is %zu, and must be their sizeof", size);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return error_new(ERROR_UNSUPPORTED,
                             "the option at byte %zu is unknown to libprofmill " PROFMILL_VERSION,
                             i);
    memcpy(ours, theirs, MIN(size, our_size));
    return NULL;
}

bool sized_export(void *theirs, const void *ours, size_t our_size)
{
    const size_t size = *(const size_t *)theirs;
    if (!is_struct_size(size))
        return false;
    memset(theirs, 0, size);
    memcpy(theirs, ours, MIN(size, our_size));
    *(size_t *)theirs = size;
    return true;
}
