/* What the two halves of the JSON report share: that on sites, and that on processes. */
#pragma once

#include "heap/report/report.h"
#include "output/json.h"

/* Writes the members `function`, `file` and `line` of the frame with this index. */
void heap_json_place(struct json *json, const struct heap_ranking *ranking, size_t index);

/* Writes the members from `max_rss_bytes` to `spikes`, where the profile has the figures. */
void heap_json_processes(struct json *json, const struct heap_report *report);
