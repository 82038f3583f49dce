/*
 * The count profile: what a raw, indexed or text file holds, whatever its version. A reader gives
 * the functions in file order, repeats and all; a merge gives each once, sorted by name and hash.
 */
#pragma once

#include "common/symbols.h"
#include "count/model/traces.h"
#include "count/model/values.h"

struct function {
    struct span name;
    uint64_t name_md5;
    uint64_t hash;            /* of the function's structure; one name can have several */
    uint64_t *counters;       /* at least one */
    uint8_t *bitmap;          /* the MC/DC test vectors that ran */
    struct value_site *sites; /* of all kinds, one kind after the other */
    uint32_t counter_count;
    uint32_t bitmap_size;
    uint16_t site_counts[VALUE_KIND_COUNT];
};

/* Which compilers the counts came from. That decides the version that they are written in. */
struct origin {
    uint32_t indexed_versions; /* bit N: one that writes version N, or for all we know does */
    /* The rest concerns front-end hashes, which hashes.h explains. */
    bool hashes_unexamined;  /* it is one input, whose format does not tell how they were made */
    bool may_shorten_hashes; /* one of the compilers may be clang 22 */
    bool needs_old_version;  /* one of them may be older, and so cannot read the version of 22 */
};

struct profile {
    uint64_t variant; /* VARIANT_ bits */
    struct origin origin;
    VECTOR(struct function) functions;
    struct symbols vtables;
    struct symbols callees; /* that a text file names, with or without a record */
    VECTOR(struct span) binary_ids;
    struct trace_set traces;
    bool has_gpu_uniformity; /* in the input: the model has no place for it */
    struct arena arena;      /* holds the names, counters, bitmaps, sites and ids */
};

void profile_destroy(struct profile *profile);

/* Takes on the variant and origin of a profile whose contents it is given. */
void profile_adopt_traits(struct profile *profile, const struct profile *part);

/* Gathers the names that call targets, vtable values and traces can refer to. */
MUST_CHECK struct error *profile_names(const struct profile *profile, struct symbols *names);

/* How many functions from `first` on have its name, in a profile that is sorted. */
size_t profile_name_run(const struct profile *profile, size_t first);

/* Whether the record belongs to the second, context-sensitive, pass of IR instrumentation. */
static inline bool function_is_context_sensitive(const struct profile *profile,
                                                 const struct function *function)
{
    return (profile->variant & VARIANT_IR) && (function->hash & HASH_CONTEXT_SENSITIVE);
}

/* Whether it has a pseudo count in place of real ones. */
static inline bool function_is_pseudo(const struct function *function)
{
    return function->counters[0] > COUNT_LIMIT;
}

/* How many sites come before those of `kind`; with VALUE_KIND_COUNT, how many there are. */
static inline size_t function_sites_before(const struct function *function, enum value_kind kind)
{
    size_t count = 0;
    for (enum value_kind earlier = 0; earlier < kind; earlier++)
        count += function->site_counts[earlier];
    return count;
}

static inline size_t function_site_count(const struct function *function)
{
    return function_sites_before(function, VALUE_KIND_COUNT);
}

static inline struct value_site *function_site(const struct function *function,
                                               enum value_kind kind, size_t index)
{
    return &function->sites[function_sites_before(function, kind) + index];
}

/* Whether any counter or bitmap bit is set. */
bool function_ran(const struct function *function);

/* Saturates. */
uint64_t function_total(const struct function *function);
uint64_t function_max_count(const struct function *function);
