/*
 * Lightweight profiles. A program built with -profile-correlate writes counters only, and leaves
 * the records that explain them in its binary. The correlator finds that binary, once for all its
 * raw profiles, and fills in the functions; from there on the profiles are merged like any other.
 */
#pragma once

#include "base/warn.h"
#include "count/codec/raw_binary.h"
#include "object/binary_set.h"

#define CORRELATE_DEFAULT_MAX_WARNINGS 5

/* Where the records may be taken from. */
struct correlation_kinds {
    bool debug_info;
    bool sections;
};

/* The caller sets the first three fields and zeroes the rest. With no binaries, it only checks. */
struct correlator {
    struct binary_set binaries;
    struct correlation_kinds kinds;
    uint64_t max_warnings; /* about single functions, for each binary; 0 for no limit */

    pthread_mutex_t lock;
    VECTOR(struct correlation *) correlations;
    struct map by_fingerprint;
    size_t kept_probes;
    VECTOR(uint64_t) counter_sizes; /* of the binaries, once a profile without a match needs them */
};

/*
 * Adds the functions that `binary`, just decoded from `view`, has counters but no records for. It
 * may be called from any thread, always with the same `names`.
 */
MUST_CHECK struct error *correlate(struct correlator *correlator, struct raw_binary *binary,
                                   const struct raw_view *view, struct name_cache *names);

/*
 * Call it, from any thread, when a binary has the sum of its runs. Counters without a function get
 * a warning only if they ran: linkers also leave behind those of the weak functions they replace.
 */
MUST_CHECK struct error *correlator_note_losses(struct correlator *correlator,
                                                const struct raw_binary *binary);

/* Whether any profile had counters without records. No thread may be correlating. */
static inline bool correlator_was_needed(const struct correlator *correlator)
{
    return correlator->correlations.count > 0;
}

/* Passes on the warnings, in an order that does not depend on the threads, and frees the probes. */
void correlator_finish(struct correlator *correlator, const struct warnings *warnings);

void correlator_destroy(struct correlator *correlator);
