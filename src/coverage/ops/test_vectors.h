/* MC/DC: from the bits that a run sets to test vectors, and to the pairs that cover conditions. */
#pragma once

#include "base/error.h"
#include "coverage/model/coverage.h"

/* Adds the vectors whose bits are set in `bitmap` to those of `function`. */
MUST_CHECK struct error *test_vectors_add_bitmap(struct instantiation *function, struct span bitmap,
                                                 struct coverage_rules rules, struct arena *arena);

/* Makes `sum` the union of both. It does not write to the memory that `sum` pointed to. */
MUST_CHECK struct error *test_vectors_unite(const struct decision *decision,
                                            struct test_vectors *sum,
                                            const struct test_vectors *addend, struct arena *arena);
