/*
 * A snapshot: the contexts' counts as if the program freed everything now.
 *
 * It changes no count, so every dump is complete in itself and no block is counted twice. The world
 * stays stopped from taking a snapshot to releasing it.
 */
#pragma once

#include "heap/contexts.h"

struct snapshot {
    struct arena arena;
    struct moment now;
    bool is_complete; /* false if memory ran out while taking it */
    uint64_t context_count, cut_count, frame_count, histogram_length;
    uint64_t peak_bytes;
};

struct context_view {
    struct heap_block sum;
    struct heap_extension_context extension;
    const uint64_t *histogram; /* of sum.access_histogram_size entries */
};

void pmh_snapshot_take(struct snapshot *snapshot);
void pmh_snapshot_release(struct snapshot *snapshot);

/* The contexts that have allocated, in order. NULL stands before the first and after the last. */
const struct context *pmh_snapshot_next(const struct context *previous);
void pmh_snapshot_view(const struct context *context, struct context_view *view);
