/* Loads a file that a running program may be merging its counts into. */
#pragma once

#include "base/file.h"

/*
 * As file_load(), but a pool of our runtime is seen between two merges, never in the middle of one.
 * Writers may have to wait until `file` is reused or destroyed, so do not keep it longer than
 * needed.
 */
MUST_CHECK struct error *profile_file_load(struct file *file, const char *path);
