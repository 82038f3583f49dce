/*
 * Readers for count profiles. Each fills a zeroed profile, which does not refer to `contents`
 * afterwards, and which the caller destroys even after an error.
 */
#pragma once

#include "base/md5_memo.h"
#include "count/model/profile.h"

/* Any of the three formats. */
MUST_CHECK struct error *profile_read(struct span contents, struct profile *profile);

/* The same, with errors that name `path`. */
MUST_CHECK struct error *profile_read_named(struct span contents, const char *path,
                                            struct profile *profile);

/* The same for the file at `path`. */
MUST_CHECK struct error *profile_load(const char *path, struct profile *profile);

/* A weak function has a record in each object that defines it, all on one set of counters. */
enum raw_repeats {
    RAW_REPEATS_AS_STORED,
    RAW_REPEATS_ZEROED, /* for adding up: all but the first record have zeros */
};

MUST_CHECK struct error *raw_read(struct span contents, enum raw_repeats repeats,
                                  struct profile *profile);

/* After an error it leaves the functions that were whole. */
MUST_CHECK struct error *text_read(struct span contents, struct profile *profile);

/* `memo` may be NULL; it speeds up reading many files. */
MUST_CHECK struct error *indexed_read(struct span contents, struct md5_memo *memo,
                                      struct profile *profile);

/* Reads the functions alone, without their hash table. It leaves those before a cut. */
MUST_CHECK struct error *indexed_read_functions(struct span contents, struct profile *profile);
