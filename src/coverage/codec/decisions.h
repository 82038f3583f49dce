/*
 * A mapping does not say which MC/DC conditions belong to which decision. A condition joins the
 * oldest unfinished decision that lacks its id and contains it, directly or through expansions.
 * The builder is told of these three kinds of region in the order of the mapping.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "coverage/model/mapping.h"

/* Zeroed, it is ready. */
struct decision_builder {
    VECTOR(struct decision) finished; /* in the order of their last conditions */

    VECTOR(struct open_decision) opened;
    VECTOR(uint32_t) around; /* those that the regions to come may lie in */
    VECTOR(uint32_t) owners; /* by file id: the decision that contains it, plus 1 */
    VECTOR(struct joined_condition) joined;
    struct map joined_by_id;
};

/* Starts on another mapping. */
MUST_CHECK struct error *decisions_begin(struct decision_builder *builder, uint32_t file_count);

MUST_CHECK struct error *decisions_open(struct decision_builder *builder, struct decision decision);

void decisions_add_expansion(struct decision_builder *builder, const struct region *expansion);

/* `condition.next` holds ids. The conditions of a decision that is now finished go into `arena`. */
MUST_CHECK struct error *decisions_add_condition(struct decision_builder *builder,
                                                 const struct branch *branch,
                                                 struct condition condition, struct arena *arena);

void decision_builder_destroy(struct decision_builder *builder);
