/* What can be done to a merged profile before it is written. It stays sorted. */
#pragma once

#include "base/warn.h"
#include "common/name_filter.h"
#include "common/remapping.h"
#include "count/model/profile.h"

/* Renames functions and vtables wherever they occur, and adds up those that become one. */
MUST_CHECK struct error *profile_remap(struct profile *profile, const struct remapping *remapping,
                                       const struct warnings *warnings);

void profile_filter(struct profile *profile, const struct name_filter *filter);

/* Makes it sparse: drops each name none of whose records ran. */
void profile_make_sparse(struct profile *profile);
