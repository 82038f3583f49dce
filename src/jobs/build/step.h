/* One call of a compiler in a build job: runtime/hook has put profmill in the compiler's place. */
#pragma once

#include "base/error.h"

/*
 * Runs the tool with the job's flags, and logs what it made. `argv` holds the kind of tool, its
 * command line and a NULL. `*status` is the tool's.
 */
MUST_CHECK struct error *build_step(const char *const *argv, int *status);
