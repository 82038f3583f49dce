/* `llvm-cov show -format=text`. */
#pragma once

#include "base/warn.h"
#include "coverage/model/coverage.h"
#include "coverage/report/listing_options.h"

/*
 * Writes the listings to standard output or, if `folder` is not NULL, to files in it, beside an
 * index. Sources that are missing or too short are named in warnings.
 */
MUST_CHECK struct error *coverage_show_text(const struct coverage *coverage,
                                            const struct covered_file_list *files,
                                            const struct listing_options *options,
                                            const char *folder, bool has_colour,
                                            const struct warnings *warnings);
