/* A shard is a folder with an indexed profile for each binary, so that none takes another's counts.
 */
#pragma once

#include "coverage/ops/count_store.h"

/* It may exist already. */
MUST_CHECK struct error *shard_make_folder(const char *folder);

/* Replaces what an earlier call has put into the folder by the sums of a finished store. */
MUST_CHECK struct error *shard_save(const struct count_store *store, bool lost_counts,
                                    const char *folder);
