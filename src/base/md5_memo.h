/*
 * Checking a name against its MD5 is much of the work of reading an indexed profile, and the
 * inputs of a merge repeat their names. This remembers most of the pairs that were right.
 */
#pragma once

#include "base/span.h"

#include <stdatomic.h>

enum {
    MD5_MEMO_SLOTS = 1 << 17
};

/* Starts zeroed, and is safe to share between threads. */
struct md5_memo {
    _Atomic uint64_t slots[MD5_MEMO_SLOTS];
};

/* Whether `md5` is known to be name_md5(name). */
bool md5_memo_knows(struct md5_memo *memo, struct span name, uint64_t md5);

void md5_memo_remember(struct md5_memo *memo, struct span name, uint64_t md5);
