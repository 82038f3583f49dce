/*
 * Reads the YAML that `show --memory` prints for an indexed profile. A function may be given by its
 * name in place of its GUID, and an info block may leave fields out, which are then 0.
 */
#pragma once

#include "heap/model/profile.h"

bool heap_yaml_recognize(struct span file);

/* Fills an empty `profile`. */
MUST_CHECK struct error *heap_yaml_read(struct span file, struct heap_profile *profile);
