/*
 * Adds count profiles up. Every rule here is commutative and associative, so the result depends
 * neither on the order of the inputs nor on whether they were first added up in shards.
 *
 * Records with one name and hash should have one shape. Where they do not, the larger shape wins:
 * more counters, a longer bitmap, more sites of a kind; and real counts win over pseudo counts.
 */
#pragma once

#include "base/warn.h"
#include "count/model/profile.h"

struct profile_sum {
    /* The caller may set these two; all else starts zeroed. */
    struct trace_limits trace_limits;
    unsigned threads;
    bool saturated;

    struct profile profile;
    bool is_sorted;
    struct map functions;
    struct map binary_ids;
    VECTOR(struct shape_conflict) conflicts;
    struct map conflicts_by_function;
};

/*
 * Adds `weight` times `addend`, which loses its traces and has its value sites reordered. `source`
 * names it in warnings.
 */
MUST_CHECK struct error *profile_sum_add(struct profile_sum *sum, struct profile *addend,
                                         uint64_t weight, const char *source);

/*
 * Adds the last profile, whose names are in `names`. If it is also the first, as in a merge of one
 * program, the sum may take over its functions and both arenas, which spares a copy and a table.
 */
MUST_CHECK struct error *profile_sum_add_last(struct profile_sum *sum, struct profile *addend,
                                              struct arena *names, const char *source);

/* Moves the sum, in its final order, to the zeroed `result`, and warns of what did not add up. */
MUST_CHECK struct error *profile_sum_finish(struct profile_sum *sum, struct profile *result,
                                            const struct warnings *warnings);

void profile_sum_destroy(struct profile_sum *sum);
