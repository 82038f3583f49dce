/* Whether the module's counters and bitmap lie on pages that can be replaced by shared memory. */
#pragma once

#include "profile/module.h"

/* The linker pads the counters by less than this, and nothing counts in the padding. */
#ifdef __aarch64__
#define LARGEST_PAGE_SIZE 65536
#else
#define LARGEST_PAGE_SIZE 4096
#endif

/* False under a linker script that mixes them with other data. */
bool pmrt_has_own_pages(const struct module *module);

/* The section with the rest of its last page, which may hold records. */
struct section pmrt_pages_of(struct section section);
