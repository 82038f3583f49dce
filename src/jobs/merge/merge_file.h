/* Adds one input of a merge to the counts, to the heap data, or to both. */
#pragma once

#include "count/ops/merger.h"
#include "heap/ops/load.h"

/*
 * May be called from any thread. Errors name `source`. After one the input has added nothing,
 * unless it was ERROR_NO_MEMORY or ERROR_CONFLICT.
 */
MUST_CHECK struct error *merge_file(struct merger *counts, struct heap_loader *heap,
                                    const struct file *file, uint64_t weight, const char *source);
