#pragma once

#include "coverage/model/patch.h"

/*
 * Appends the files in the output of `git diff --no-prefix`, with any amount of context. Files
 * that were only renamed are among them; binary files are not.
 */
MUST_CHECK struct error *diff_read(struct span text, struct patch *patch);
