/*
 * For the overrides that count libc's accesses, which the compiler could not instrument.
 *
 * A call counts one access per 8 bytes of each range that it has to look at. These overrides can be
 * called before the runtime has started, and in signal handlers.
 */
#pragma once

#include "heap/next.h"
#include "heap/process.h"
#include "heap/shadow.h"

HOT_INLINE const struct next_functions *next_functions(void)
{
    if (unlikely(!pmh_shadow_base))
        pmh_prepare();
    return &pmh_next;
}

/* The function that our override hides. Once this was used, the shadow exists. */
#define NEXT(name) (next_functions()->name)

HOT_INLINE void count(const void *start, size_t size)
{
    shadow_count_range(start, size);
}

HOT_INLINE size_t string_size(const char *string)
{
    return NEXT(strlen)(string) + 1;
}
