/* Gathers the instantiations of a file into functions as the source has them. */
#pragma once

#include "base/error.h"
#include "coverage/model/coverage.h"

/* The instantiations that start at one place. */
struct function_group {
    struct position start;
    const struct instantiation **members; /* those that are not filtered out */
    size_t member_count;
    uint64_t count; /* of all instantiations */
    /* The union of the members, named after one that ran if any did; NULL under LLVM's rules. */
    const struct instantiation *whole;
};

struct function_group_vector VECTOR_OF(struct function_group);

/* Appends the groups whose own text is in `file`, by start. They point into `arena`. */
MUST_CHECK struct error *groups_find(const struct covered_file *file, struct coverage_rules rules,
                                     struct arena *arena, struct function_group_vector *groups);
