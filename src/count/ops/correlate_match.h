/*
 * Finds the binary that wrote a raw profile, and reads its probes. A build id decides wherever both
 * sides have one. Otherwise the size of the counter section is all there is to go by, and so only
 * one binary may fit it.
 */
#pragma once

#include "count/ops/correlate.h"
#include "count/ops/correlate_probes.h"

struct match_request {
    struct correlator *correlator;
    const struct raw_binary *raw;
    struct name_cache *names;
    const struct warnings *warnings;
};

/* Fills the zeroed `table`. Finding no binary, or one without probes, is ERROR_MISMATCH. */
MUST_CHECK struct error *correlate_match(const struct match_request *request,
                                         struct probe_table *table);
