/* Chooses how a heap profile goes into an indexed file, and warns of whatever that loses. */
#pragma once

#include "count/ops/output.h"
#include "heap/model/profile.h"

struct heap_output {
    const struct heap_profile *profile;
    const struct heap_indexed_layout *layout; /* NULL to have one chosen */
    uint32_t fields;
};

/*
 * Makes `output`, which is for the file of `counts`, include `heap`. Unless the user has chosen,
 * the versions of the file and of its heap section are ones that the inputs' clang reads.
 */
MUST_CHECK struct error *heap_output_attach(struct heap_output *heap, const struct profile *counts,
                                            struct profile_output *output,
                                            const struct warnings *warnings);
