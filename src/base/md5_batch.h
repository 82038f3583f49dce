/*
 * MD5 works through a name one step after the other, so a processor is best used by hashing many
 * names at once, one in each lane of its vectors. With AVX-512 that is four times as fast.
 */
#pragma once

#include "base/span.h"

enum {
    MD5_BATCH = 16
};

/* Gives name_md5() of each of up to MD5_BATCH names. */
void name_md5_batch(const struct span *names, size_t count, uint64_t *md5s);
