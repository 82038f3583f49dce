/*
 * Chooses the indexed version to write. It is the oldest that the inputs' compiler takes for its
 * own, because the version also tells clang how front-end hashes were made.
 */
#pragma once

#include "base/warn.h"
#include "count/model/profile.h"
#include "format/release.h"

unsigned output_version_default(const struct profile *profile);

/* Whether a `version` that the user did not choose needs the copies of model/hashes.h. */
bool output_version_needs_copies(const struct profile *profile, unsigned version);

/* Notes what the hashes tell of the compiler. Call it before dropping functions, their evidence. */
void output_version_keep_evidence(struct profile *profile);

/* The version to write for a release. */
unsigned output_version_of(const struct release *release);

/* Warns of what `version` cannot hold or would not match. `release` is NULL unless one was chosen.
 */
void output_version_warn(const struct profile *profile, unsigned version,
                         const struct release *release, const struct warnings *warnings);
