/* `show --show-format=json` for count profiles. docs/json.md describes the shape. */
#pragma once

#include "count/report/show.h"

/* Lists every function in full, unless the options choose among them. */
MUST_CHECK struct error *show_profile_json(const struct profile *profile, unsigned version,
                                           const struct show_options *options, struct buffer *out);
