/* Finds the files that were installed with the program, wherever the tree has been moved since. */
#pragma once

#include "base/error.h"

/* The absolute path of lib/profmill/NAME, which must exist. The caller frees it. */
MUST_CHECK struct error *installed_runtime(const char *name, char **path);
