/* Amounts, processes and clang's verdicts in words, the same in every form of report. */
#pragma once

#include "base/buffer.h"
#include "heap/ops/ranking.h"
#include "output/quantity.h"

/* With the metric's unit: "1.50 KiB", "1,500", "1.50 KiB/s". */
struct quantity heap_amount_text(enum heap_metric metric, uint64_t amount);

/* A time within a run, to the millisecond while that matters: "85 ms", "1.25 s", "754.3 s". */
struct quantity heap_moment_text(uint64_t ms);

/* Appends the command, cut to a length that fits a sentence, and the pid. */
void heap_describe_process(const struct heap_process *process, struct buffer *out);

/* Appends what follows a process's name: "exited", "crashed with SIGSEGV". */
void heap_describe_end(const struct heap_process *process, struct buffer *out);

/*
 * These two append sentences for the headline, with a space before each, or nothing. The first says
 * that nothing is lost or why that is unknown. The second sets resident memory beside the heap.
 */
void heap_describe_lost(const struct heap_ranking *ranking, struct buffer *out);
void heap_describe_memory(const struct heap_ranking *ranking, struct buffer *out);

/* A verdict is noise where no accesses were counted, since clang gets no hint from such a run. */
static inline bool heap_site_has_verdict(const struct heap_site *site)
{
    return site->verdict.uncounted < site->verdict.contexts;
}

/* "cold", "partly cold", "not cold", "unknown", or "gone" for a site that only the base has. */
const char *heap_verdict_word(const struct heap_verdict *verdict);

/* Appends the figures behind the word: the thresholds that are missed, and by how much. */
void heap_verdict_reason(const struct heap_verdict *verdict, struct heap_thresholds thresholds,
                         struct buffer *out);

/*
 * Appends a paragraph on what clang will make of the whole profile, and what to do about it.
 * Without access counts it appends nothing, unless the sites are ranked by coldness.
 */
void heap_verdict_advice(const struct heap_ranking *ranking, struct buffer *out);
