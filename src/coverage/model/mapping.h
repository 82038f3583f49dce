/*
 * A mapping says which stretches of source a function's counters stand for. It holds neither paths
 * nor counts, so all instantiations of a template that look alike share one.
 *
 * Source is reached through file ids. The main one is the function's own text, and each use of a
 * macro opens another, through an expansion region.
 *
 * Counts are reached through slots. Slot 0 is the constant zero, the next slots are sums and
 * differences of others, and the last are the counters of the profile.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAPPING_LINE_LIMIT = 1 << 24,
    MAPPING_EXPANSION_DEPTH_LIMIT = 1000,
};

/* Lines and columns start at 1, and columns count bytes. */
struct position {
    uint32_t line, column;
};

/* The end is the first position past it. */
struct extent {
    struct position start, end;
};

/* One number that orders positions. */
static inline uint64_t position_key(struct position position)
{
    return (uint64_t)position.line << 32 | position.column;
}

static inline bool extent_equal(struct extent a, struct extent b)
{
    return position_key(a.start) == position_key(b.start) &&
           position_key(a.end) == position_key(b.end);
}

static inline bool extent_contains(struct extent outer, struct extent inner)
{
    return position_key(outer.start) <= position_key(inner.start) &&
           position_key(inner.end) <= position_key(outer.end);
}

/* The numbers are those of LLVM's JSON. */
enum region_kind {
    REGION_CODE,
    REGION_EXPANSION,
    REGION_SKIPPED, /* by the preprocessor, or a comment or blank line */
    REGION_GAP,     /* white space between statements, which only gives a line its count */
    REGION_BRANCH,
    REGION_DECISION,
    REGION_CONDITION, /* a branch that belongs to a decision */
};

/* One of the first four kinds. */
struct region {
    struct extent extent;
    uint32_t slot;
    uint32_t file_id;
    uint32_t expanded_id : 29; /* the file id that an expansion opens; otherwise 0 */
    enum region_kind kind : 3;
};

struct branch {
    struct extent extent;
    uint32_t slots[2]; /* false, true. A side with slot 0 is folded: it can never be taken */
    uint32_t file_id;
    enum region_kind kind;
};

/* An operand of the && and || of a decision. */
struct condition {
    uint32_t branch; /* its index in the mapping */
    uint16_t id;
    int16_t next[2]; /* the index of the condition to follow if false or true, or -1 at the end */
    uint32_t offsets[2]; /* what each outcome adds to the number of a test vector */
};

/* A boolean expression that is measured for MC/DC. */
struct decision {
    struct extent extent;
    uint32_t file_id;
    uint32_t bitmap_index;
    uint32_t path_count; /* how many test vectors there can be */
    uint32_t condition_count;
    struct condition *conditions; /* in the order of display; the first is evaluated first */
};

struct expression {
    uint32_t slot, left, right;
    bool subtracts;
};

/* What belongs to one file id. */
struct mapping_file {
    uint32_t first_region, region_count;
    uint32_t first_branch, branch_count;
    const struct region *opened_by; /* the expansion, or NULL */
    const struct region *site;      /* the expansion in the main file id that leads here, or NULL */
};

struct mapping {
    struct mapping_file *files;
    struct region *regions; /* by file id; at least one */
    struct branch *branches;
    struct decision *decisions;
    struct expression *expressions; /* each after those that it needs */
    uint32_t file_count, region_count, branch_count, decision_count, expression_count;
    uint32_t main_id;
    uint32_t first_counter_slot;
    uint32_t counter_count; /* how many the profile must have */
};

static inline size_t mapping_slot_count(const struct mapping *mapping)
{
    return (size_t)mapping->first_counter_slot + mapping->counter_count;
}

/* Whether it only marks where a function lies that the compiler emitted no code for. */
static inline bool mapping_is_placeholder(const struct mapping *mapping)
{
    return mapping->region_count == 1 && mapping->regions[0].slot == 0;
}

/* From the first start to the last end of the regions with this file id, which has some. */
struct extent mapping_file_extent(const struct mapping *mapping, uint32_t file_id);

/*
 * The outermost of those regions that end last. It tells builds of one constructor, which start at
 * their first initializer, within it, or at their body, depending on the types and the compiler.
 */
struct extent mapping_file_body(const struct mapping *mapping, uint32_t file_id);
