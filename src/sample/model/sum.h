/*
 * Adding bodies up, with a result that does not depend on their order.
 *
 * An entry that the sum has is found in the sorted start of its list; a new one is appended, and
 * sorted in once that costs little beside the adding. Bodies with different checksums describe
 * different code and cannot be added. They stand side by side as alternatives until the sum is
 * normalized, which keeps the one with the most samples.
 */
#pragma once

#include "sample/model/body.h"

struct sample_addition {
    uint64_t weight;
    /* By the index of an addend's name, the sum's name for it. NULL if they share their names. */
    const struct sample_name *const *names;
    struct arena *arena; /* the sum's */
};

/* The sum keeps its checksum and shares no memory with the addend. Neither need be normalized. */
MUST_CHECK struct error *sample_body_add(struct sample_body *sum, const struct sample_body *addend,
                                         const struct sample_addition *addition);

/* Gives the callee with this location, name and checksum, which may be a new and empty one. */
MUST_CHECK struct error *sample_list_callee(struct sample_list *callees, struct sample_entry key,
                                            uint64_t checksum, struct arena *arena,
                                            struct sample_body **callee);

/* What normalizing found that a user should hear of. */
struct sample_losses {
    bool saturated;
    const struct sample_name *conflicting; /* the first function with several checksums, or NULL */
    uint64_t dropped;                      /* the samples of all alternatives that lost */
};

/* Both normalize all the callees below, too. */
MUST_CHECK struct error *sample_body_normalize(struct sample_body *body, struct arena *arena,
                                               struct sample_losses *losses);
MUST_CHECK struct error *sample_callees_normalize(struct sample_list *callees, struct arena *arena,
                                                  struct sample_losses *losses);
