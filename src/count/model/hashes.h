/*
 * What front-end hashes tell of their compiler, and how one profile serves both kinds.
 *
 * Clang 19 to 22 write the same raw version, and text has none, but 22 hashes differently: it
 * clears the top four bits, unless the profile that it is given has an older indexed version. Only
 * large functions show that. A small one's hash is the list of its statement kinds, six bits each,
 * and a large one's is an MD5. So one long MD5 proves that its program is older than 22, while a
 * short one comes from 22 or, with a chance of one in 16, from an earlier clang.
 *
 * Where that leaves doubt about any input, the profile gets the older version, and holds each short
 * MD5's record under all 16 values of the top bits. Every clang and llvm-cov then finds the one
 * that it asks for. These copies exist only in the file: readers fold them into one record again.
 */
#pragma once

#include "count/model/profile.h"

struct large_functions {
    size_t count;
    struct span example;
};

struct hash_census {
    struct large_functions long_hashes, short_hashes;
    struct large_functions long_of_clang, short_of_clang; /* those that cannot be Rust's */
    bool has_rust;
    bool short_is_no_chance; /* there are too many different short hashes for that */
};

/* All zeros for an IR-level profile, whose hashes every release makes alike. */
struct hash_census hash_census_take(const struct profile *profile);

/* The profile's origin, with its hashes examined if that is yet to be done. */
struct origin hashes_examine(const struct profile *profile);

/*
 * Fills a zeroed `copied` with the functions of a sorted profile and their copies, sorted too. It
 * borrows from `profile`, and has nothing but functions.
 */
MUST_CHECK struct error *hashes_copy(const struct profile *profile, struct profile *copied);

/* Whether `hash` is that of one of the copies of `function`, which reading has folded away. */
bool hashes_is_copy_of(const struct profile *profile, const struct function *function,
                       uint64_t hash);

/* Undoes hashes_copy() in a profile that was just read, and notes the doubt in its origin. */
MUST_CHECK struct error *hashes_fold_copies(struct profile *profile);
