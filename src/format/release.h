/* Which LLVM release writes which formats. A release reads its indexed version and older ones. */
#pragma once

#include <stdint.h>

#define RELEASE_FIRST_WRITTEN 12 /* the first to read an indexed version that we write */
#define RELEASE_LAST 23

struct release {
    unsigned llvm;
    unsigned raw_version;
    unsigned indexed_version;
    uint64_t variants; /* the VARIANT_ bits that it understands */
};

/* NULL for a release outside the table, which starts at LLVM 9. */
const struct release *release_find(uint64_t llvm);

/* The oldest release that writes this raw version or a later one. */
const struct release *release_first_with_raw(unsigned raw_version);

/* The newest release that writes this raw version or an earlier one. */
const struct release *release_last_with_raw(unsigned raw_version);

/* The oldest release that understands all these VARIANT_ bits. */
const struct release *release_first_with_variant(uint64_t variant);

/* The oldest release that reads this indexed version. */
const struct release *release_first_with_indexed(unsigned indexed_version);
