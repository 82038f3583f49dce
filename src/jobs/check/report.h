/* What `profmill check` prints. */
#pragma once

#include "count/ops/staleness.h"
#include "jobs/check/check.h"
#include "output/terminal.h"

/* The first line is "PATH: VERDICT", and the others are indented. */
void report_finding(const struct terminal *terminal, const char *path,
                    const struct finding *finding, struct buffer *out);

/* "3 files: 2 whole, 1 damaged". */
void report_verdicts(const size_t counts[VERDICT_COUNT], struct buffer *out);

/* Lists up to `limit` functions with lost counts, and as many missing ones; 0 for all. */
void report_staleness(const struct terminal *terminal, const struct staleness *staleness,
                      uint64_t limit, struct buffer *out);

/* Rounded down, so that only a profile without any loss reads 100.0. */
double staleness_shown_share(const struct staleness *staleness);

/* One sentence, without a newline, on how to get back the counts of functions that have moved. */
void report_moves(const struct staleness *staleness, struct buffer *out);

const char *verdict_word(enum verdict verdict);
const char *fate_word(enum fate fate);
