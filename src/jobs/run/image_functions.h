/* Which of a binary's counters belong to which function. */
#pragma once

#include "base/vector.h"
#include "count/codec/raw_view.h"

struct image_function {
    size_t offset, size; /* of its counters, in bytes */
    uint64_t name_md5;
    bool has_sites;
};

/* Sorted by offset. A weak function may appear several times, on the same counters. */
struct image_functions VECTOR_OF(struct image_function);

/*
 * A lightweight profile has no records, so its functions are read from the module at `path`. If
 * that does not have them either, all the counters stand as one function.
 */
MUST_CHECK struct error *image_functions_load(struct image_functions *functions,
                                              const struct raw_view *view, const char *path);
