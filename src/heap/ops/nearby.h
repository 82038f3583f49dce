/*
 * Collects binaries that may have written a heap profile, so that the user need not name them. They
 * are only candidates: what cannot be read is passed over in silence.
 */
#pragma once

#include "object/binary_set.h"

/* Zeroed, it is empty. */
struct heap_nearby {
    struct binary_set binaries;
    struct map searched; /* the hashes of the folders' names */
};

/* Adds the binaries beside the profile, in the working folder, and two levels below both. */
MUST_CHECK struct error *heap_nearby_search(struct heap_nearby *nearby, const char *profile_path);

/* Adds each word of a command that names a program, as in "env X=1 app". It ends in NULL. */
MUST_CHECK struct error *heap_programs_of_command(struct binary_set *programs,
                                                  const char *const *command,
                                                  const char *search_path);

void heap_nearby_destroy(struct heap_nearby *nearby);
