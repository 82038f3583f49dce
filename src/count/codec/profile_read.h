/*
 * Readers for count profiles. Each fills a zeroed profile, which does not refer to `contents`
 * afterwards, and which the caller destroys even after an error.
 */
#pragma once

#include "base/file.h"
#include "base/md5_memo.h"
#include "base/warn.h"
#include "count/model/profile.h"

/* Any of the three formats. */
MUST_CHECK struct error *profile_read(struct span contents, struct profile *profile);

/* The same, with errors that name `path`. */
MUST_CHECK struct error *profile_read_named(struct span contents, const char *path,
                                            struct profile *profile);

struct raw_reading {
    /*
     * A weak function has a record in each object that defines it, all on one set of counters. For
     * adding up, this gives zeros to all but the first.
     */
    bool zeroes_repeats;
    const struct warnings *wrapped; /* if set, a wrapped counter is reported here and kept */
};

/* The same for the file at `path`, which is left in a zeroed `file`. */
MUST_CHECK struct error *profile_load(struct file *file, const char *path, struct raw_reading raw,
                                      struct profile *profile);

MUST_CHECK struct error *raw_read(struct span contents, struct raw_reading reading,
                                  struct profile *profile);

/* After an error it leaves the functions that were whole. */
MUST_CHECK struct error *text_read(struct span contents, struct profile *profile);

/* `memo` may be NULL; it speeds up reading many files. */
MUST_CHECK struct error *indexed_read(struct span contents, struct md5_memo *memo,
                                      struct profile *profile);

/* Reads the functions alone, without their hash table. It leaves those before a cut. */
MUST_CHECK struct error *indexed_read_functions(struct span contents, struct profile *profile);
