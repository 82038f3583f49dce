/*
 * A server or a test may start a program with a cleared environment, which would take it out of
 * the run. A module that is linked with -u pmrt_ancestor_variable then asks its ancestors.
 */
#pragma once

#include "common/build_id.h"
#include "profile/module.h"

#include <stdlib.h>

/* For LLVM_PROFILE_FILE and the store's variable. NULL outside a run, or if either is set. */
const char *pmrt_ancestor_variable(const char *name);

#ifndef PMRT_DEFINES_ANCESTORS
PMRT_OPTIONAL(pmrt_ancestor_variable);

/* getenv(), for those two variables. */
static inline const char *pmrt_run_variable(const char *name)
{
    const char *const value = getenv(name);
    return value || !PMRT_IS_LINKED(pmrt_ancestor_variable) ? value : pmrt_ancestor_variable(name);
}
#endif
