/* The functions that an instrumented program asks us to call around malloc and free. */
#pragma once

#include "heap/base.h"

extern bool pmh_has_hooks;

void pmh_hooks_start(void);
void pmh_run_malloc_hooks(const void *block, size_t size);
/* Returns false if the program wants the block to stay. */
bool pmh_run_free_hooks(const void *block);
