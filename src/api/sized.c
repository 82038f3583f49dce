#include "api/sized.h"

#include "base/number.h"

#include <string.h>

enum {
    LARGEST_SIZE = 4096 /* beyond it, the field was surely never set */
};

struct error *sized_import(void *ours, size_t our_size, const void *theirs)
{
    if (!theirs)
        return NULL;
    const size_t size = *(const size_t *)theirs;
    if (size < sizeof(size) || size > LARGEST_SIZE || size % sizeof(size))
        return error_new(ERROR_USAGE, "the options' size is %zu, and must be their sizeof", size);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return error_new(ERROR_UNSUPPORTED,
                             "the option at byte %zu is unknown to libprofmill " PROFMILL_VERSION,
                             i);
    memcpy(ours, theirs, MIN(size, our_size));
    return NULL;
}

void sized_export(void *theirs, const void *ours, size_t our_size)
{
    const size_t size = *(const size_t *)theirs;
    memset(theirs, 0, size);
    memcpy(theirs, ours, MIN(size, our_size));
    *(size_t *)theirs = size;
}
