/*
 * The pages of the runtime and of the program's allocator. They point to blocks, but keep none
 * alive, so the scan at exit leaves them out. Any thread or signal handler may call these.
 */
#pragma once

#include "heap/base.h"

enum {
    EXCLUSION_UNIT = 4096, /* no page is smaller */
};

/* These two apply to each unit that the range touches. */
void pmh_exclude(uintptr_t start, size_t size);
void pmh_forget_exclusion(uintptr_t start, size_t size);

bool pmh_is_excluded(uintptr_t address);
