/*
 * Structs that start with their size, so that a program and the library may come from different
 * releases. Fields are only ever appended, and never into the padding at a struct's end.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/*
 * Copies the caller's options, which may be NULL, into the zeroed `ours`. A field that we do not
 * know must be zero, or it would be accepted and ignored.
 */
MUST_CHECK struct error *sized_import(void *ours, size_t our_size, const void *theirs);

/*
 * Fills as much of the caller's struct as its size says, with zeros for what we do not know. False,
 * with nothing written, if that cannot be a struct's size.
 */
MUST_CHECK bool sized_export(void *theirs, const void *ours, size_t our_size);
