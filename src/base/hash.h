#pragma once

#include "base/span.h"

/* For tables. It is stable, so it may also decide the order of output. */
uint64_t hash_bytes(const void *data, size_t size);

static inline uint64_t hash_span(struct span span)
{
    return hash_bytes(span.data, span.size);
}

/* Wide enough that equal hashes may stand for equal bytes. */
struct wide_hash {
    uint64_t low, high;
};

struct wide_hash hash_wide(struct span span);

/* One table key from two numbers, in this order. */
static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    a = (a ^ (a >> 32)) * 0xd6e8feb86659fd93U;
    return (a ^ (a >> 32)) + b;
}

/* LLVM's identity for a name, which it also calls a GUID: the first 8 bytes of the name's MD5. */
uint64_t name_md5(struct span name);
