/* Lets the reports on count profiles rank a sample profile. */
#pragma once

#include "count/model/profile.h"
#include "jobs/merge/reading.h"

/*
 * Adds the sample profiles up into the zeroed `totals`. Each function gets one counter, with the
 * samples of its own code from all contexts and all places where it was inlined, and one site with
 * the targets of its calls.
 */
MUST_CHECK struct error *sample_totals_read(struct inputs *inputs,
                                            const struct reading_options *reading,
                                            struct profile *totals);
