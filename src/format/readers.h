/* Which LLVM releases read a file, as far as format/release.h goes back. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct release_range {
    unsigned first; /* 0 if there is none */
    unsigned last;  /* 0 if all later ones do */
};

/* A release reads only the raw version that it writes. */
struct release_range readers_of_raw(unsigned version);

struct release_range readers_of_indexed(unsigned version, uint64_t variant);
struct release_range readers_of_text(uint64_t variant, bool has_bitmaps, bool has_vtables);
struct release_range readers_of_heap_raw(uint64_t version);
struct release_range readers_of_heap_yaml(void);

/* `is_plain`: without contexts, probes or flow-sensitive discriminators. */
struct release_range readers_of_samples(bool is_extensible, bool is_plain, bool has_vtables);
