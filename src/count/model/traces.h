/* Temporal traces: the order in which one run first entered its functions. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

struct trace {
    uint64_t weight;
    uint64_t *functions; /* name MD5s, from malloc(), as a merge drops most traces again */
    size_t length;
};

struct trace_set {
    VECTOR(struct trace) kept;
    uint64_t seen; /* how many traces these stand for */
};

struct trace_limits {
    uint64_t reservoir_size;
    uint64_t length;
};

/* Appends a trace for the caller to fill, or returns NULL when memory runs out. */
struct trace *trace_set_append(struct trace_set *set, uint64_t weight, size_t length);

/*
 * Moves the traces of `addend` to `sum`, cutting and sampling them to the limits. The sample
 * depends only on the traces' contents, and is the same whether or not they were added up in
 * shards: distinct traces come before second copies, and among equals a hash decides.
 */
MUST_CHECK struct error *trace_set_merge(struct trace_set *sum, struct trace_set *addend,
                                         uint64_t weight, struct trace_limits limits);

/* Applies the reservoir size exactly, which merging does only now and then, and fixes the order. */
MUST_CHECK struct error *trace_set_sample(struct trace_set *set, uint64_t reservoir_size);

void trace_set_destroy(struct trace_set *set);
