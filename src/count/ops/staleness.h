/*
 * How much of a profile a compiler could still use. An instrumented binary records the name and
 * the structural hash of each function, and those are what a compiler looks a profile up by.
 */
#pragma once

#include "base/warn.h"
#include "count/codec/raw_binary.h"
#include "count/ops/prefix_map.h"
#include "count/ops/ranking.h"

/* The instrumented functions of some binaries. Starts zeroed. */
struct build {
    struct name_cache names;
    VECTOR(struct raw_function) functions;
    struct map by_name;
    struct map statics; /* by a hash of the name without its folder */
};

/*
 * Takes an ordinary instrumented binary, one built for either kind of correlation, or all such
 * binaries in and below a folder.
 */
MUST_CHECK struct error *build_add_path(struct build *build, const char *path,
                                        const struct warnings *warnings);

void build_destroy(struct build *build);

enum fate {
    FATE_STALE,   /* the function has changed */
    FATE_GONE,    /* it ran, and the binaries have no function of its name */
    FATE_MISSING, /* the profile has none */
    FATE_COUNT,
};

struct misfit {
    enum fate fate;
    struct span name;
    uint64_t weight; /* for a missing function, which has no counts, its number of counters */
};

/* It borrows the names. */
struct staleness {
    VECTOR(struct misfit) misfits; /* the hottest first, and then the missing, the largest first */
    size_t counts[FATE_COUNT];
    size_t matching;
    double total, lost;

    /* Static functions that are gone only because their source file is now in another folder. */
    VECTOR(struct prefix_move) moves; /* that bring them back, the hottest function's first */
    size_t moved_count;
    double moved;        /* a part of `lost` */
    bool has_bare_names; /* the profile names their files without any folder */
};

/* `profile` is merged, and `staleness` zeroed. */
MUST_CHECK struct error *staleness_measure(struct staleness *staleness,
                                           const struct profile *profile,
                                           const struct build *build);

/* The percentage of the counts that still applies; 0 if there are none. */
static inline double staleness_share(const struct staleness *staleness)
{
    return staleness->total > 0 ? 100 - 100 * staleness->lost / staleness->total : 0;
}

void staleness_destroy(struct staleness *staleness);
