/* What stands behind the library's opaque types. */
#pragma once

#include "jobs/merge/merge.h"

#include <profmill/profmill.h>

struct pm_profile {
    struct merge_result sum;
};

/* struct pm_error is never defined: it is the public name of struct error. */
static inline struct pm_error *public_error(struct error *error)
{
    return (struct pm_error *)error;
}
