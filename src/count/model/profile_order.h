#pragma once

#include "count/model/profile.h"

/* By name, and then by hash. */
MUST_CHECK struct error *profile_sort_functions(struct profile *profile, unsigned threads);

/* Sorts the values of each site by falling count, and the binary ids and the vtables by name. */
MUST_CHECK struct error *profile_sort_parts(struct profile *profile);
