#pragma once

#include "base/warn.h"
#include "coverage/model/coverage.h"

/*
 * Runs the user's demangler once, with a name on each line of its input, and makes the lines of its
 * output the display names. `argv` ends in NULL. If it runs but fails, the names stay as they are.
 */
MUST_CHECK struct error *coverage_run_demangler(struct coverage *coverage, const char *const *argv,
                                                const struct warnings *warnings);
