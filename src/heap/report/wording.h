/* Clang's verdicts in words, the same in every form of report. */
#pragma once

#include "base/buffer.h"
#include "heap/ops/ranking.h"

/* "cold", "partly cold", "not cold", "unknown", or "gone" for a site that only the base has. */
const char *heap_verdict_word(const struct heap_verdict *verdict);

/* Appends the figures behind the word: the thresholds that are missed, and by how much. */
void heap_verdict_reason(const struct heap_verdict *verdict, struct heap_thresholds thresholds,
                         struct buffer *out);

/* Appends a paragraph on what clang will make of the whole profile, and what to do about it. */
void heap_verdict_advice(const struct heap_ranking *ranking, struct buffer *out);
