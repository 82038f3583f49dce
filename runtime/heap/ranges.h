/* A set of address ranges that do not overlap. The caller keeps other threads out. */
#pragma once

#include "heap/base.h"

struct range {
    uintptr_t start, end;
    uint32_t context; /* the id of the one that counts it, or 0 */
    bool is_anonymous;
    struct range *lower, *higher; /* in the tree */
};

/* Zero is an empty set. */
struct ranges {
    struct range *root;
    struct range *spare;
    struct arena arena;
};

/* The lowest range that ends after `address`, or NULL. */
struct range *pmh_range_after(const struct ranges *ranges, uintptr_t address);
/* These two fail if memory ran out. The first requires that nothing overlaps the new range. */
struct range *pmh_range_add(struct ranges *ranges, uintptr_t start, uintptr_t end);
/* Makes two of the range that reaches across `address`, if there is one. */
bool pmh_ranges_split_at(struct ranges *ranges, uintptr_t address);
void pmh_range_remove(struct ranges *ranges, struct range *range);
