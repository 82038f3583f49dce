/* What `profmill check --json` prints; docs/json.md describes it. */
#pragma once

#include "count/ops/staleness.h"
#include "jobs/check/check.h"
#include "output/json.h"

/* Writes an element of an array. */
void finding_write_json(struct json *json, const char *path, const struct finding *finding);

/* Lists up to `limit` functions with lost counts, and as many missing ones; 0 for all. */
void staleness_write_json(struct json *json, const char *key, const struct staleness *staleness,
                          uint64_t limit);
