/*
 * Finds the function that called fork or exec. A child may run lines of it that no counter shows,
 * as in `if (pid > 0) ...; else execl(...)`, so that function belongs to what the child adds.
 */
#pragma once

#include "base/vector.h"
#include "count/codec/raw_view.h"

struct name_hashes VECTOR_OF(uint64_t);

/*
 * Appends the MD5s of the profile's names for the function that holds `address` in the file at
 * `path`. There are none if the file is gone, was rebuilt or has no symbols.
 */
MUST_CHECK struct error *caller_find(const struct raw_view *view, const char *path,
                                     uint64_t address, struct name_hashes *hashes);
