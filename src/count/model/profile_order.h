#pragma once

#include "count/model/profile.h"

/*
 * Puts a profile in the one order that does not depend on how it came about: functions by name and
 * hash, values by falling count, vtables and binary ids by their bytes.
 */
MUST_CHECK struct error *profile_sort(struct profile *profile, unsigned threads);
