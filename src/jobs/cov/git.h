#pragma once

#include "base/warn.h"
#include "coverage/model/patch.h"

/*
 * Fills a zeroed patch with what the work tree in `root` has changed since it left `revision`:
 * commits, edits and untracked files. Paths are relative to `root`.
 */
MUST_CHECK struct error *git_read_patch(const char *root, const char *revision,
                                        const struct warnings *warnings, struct patch *patch);
