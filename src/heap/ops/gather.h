/*
 * Loads heap profiles for a report, and spares the user from naming binaries. Our runtime records
 * their paths. LLVM's records only build ids, so those are looked for in the working folder and
 * beside the profile, and two levels of folders below both.
 */
#pragma once

#include "common/inputs.h"
#include "heap/ops/load.h"

struct heap_gather_options {
    struct heap_load_options load;
    bool binaries_serve_others; /* so it is no surprise if one is in none of these profiles */

    /* For the files of a command that has just run. */
    const char *const *command; /* ends in NULL; the programs that it names are looked at too */
    size_t *skipped; /* if set, bad inputs are counted here and get a warning, not an error */
};

/* Fills a zeroed `profile`. Errors name the file. */
MUST_CHECK struct error *heap_gather(const struct inputs *inputs,
                                     const struct heap_gather_options *options,
                                     struct heap_profile *profile);
