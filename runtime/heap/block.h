/* What the runtime knows of one live block. */
#pragma once

#include "heap/clock.h"

enum {
    BIRTH_BITS = 36, /* of ticks: 49 days, after which the file's times wrap too */
    CONTEXT_ID_BITS = 28,
    SIZE_BITS = 40,
    KEY_BITS = 13,
};

struct block {
    uint64_t birth : BIRTH_BITS;        /* first, since a small overrun by the program may hit it */
    uint64_t context : CONTEXT_ID_BITS; /* 0 if there is no block */
    uint64_t size : SIZE_BITS;          /* as asked for */
    uint64_t cpu : CPU_BITS;
    uint64_t is_reachable : 1; /* set by the scan at exit */
    uint64_t key : KEY_BITS;   /* for the table of the preloaded build */
};

#define LOW_BITS(value, bits) ((value) & ((UINT64_C(1) << (bits)) - 1))
