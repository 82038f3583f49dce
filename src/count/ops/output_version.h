/*
 * Chooses the indexed version to write. It is the oldest that the inputs' compiler takes for its
 * own, because the version also tells clang how front-end hashes were made.
 */
#pragma once

#include "base/warn.h"
#include "count/model/profile.h"
#include "format/release.h"

unsigned target_default_version(const struct profile *profile);

/* Notes what the hashes tell of the compiler. Call it before dropping functions, their evidence. */
void target_settle_hashes(struct profile *profile);

/* The version to write for a release. */
unsigned target_version_of(const struct release *release);

/* Warns of what `version` cannot hold or would not match. `release` is NULL unless one was chosen.
 */
void target_warn(const struct profile *profile, unsigned version, const struct release *release,
                 const struct warnings *warnings);
