/* What reports call each frame of a heap profile, and whether its code is the user's own. */
#pragma once

#include "heap/model/stacks.h"

struct heap_label {
    /* Demangled. Without a symbol it reads "libz.so.1+0x5e10", and from an indexed profile
     * "0xGUID". */
    struct span name;
    bool is_library; /* the standard library of C, C++ or Rust */
};

struct heap_labels {
    struct heap_label *items; /* one for each frame */
    struct arena arena;
};

/* `labels` is zeroed. */
MUST_CHECK struct error *heap_labels_make(struct heap_labels *labels,
                                          const struct heap_stacks *stacks);

/* Drops the innermost frames while they are a library's. A stack that is all library stays. */
uint32_t heap_labels_leave_library(const struct heap_labels *labels,
                                   const struct heap_stacks *stacks, uint32_t stack);

void heap_labels_destroy(struct heap_labels *labels);
