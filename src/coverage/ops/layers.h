/*
 * A layer is the regions of one file id of one function: its own text, or one use of a macro. The
 * segments of a file come from all the layers that lie in it.
 *
 * LLVM adds up regions of equal extent, and lets any other region hide those around it. That is
 * right for a lambda within a function, but wrong for two builds of the same text, where a region
 * that only one has would hide the count of the other. So under profmill's rules, layers that
 * start at the same place are added up position by position.
 */
#pragma once

#include "coverage/model/coverage.h"
#include "coverage/model/segments.h"

enum flattening flattening_of(const struct coverage *coverage);

/* The segments of one layer. `scratch` is room to work in. */
MUST_CHECK struct error *layer_segments(const struct instantiation *function, uint32_t file_id,
                                        enum flattening how, struct counted_region_vector *scratch,
                                        struct segment_vector *segments);

/* Zeroed, it is empty. */
struct layer_stack {
    enum flattening how;         /* for the caller to set */
    VECTOR(struct layer) layers; /* each shape once */
    struct map layers_by_shape;
    VECTOR(uint64_t) counts;
    struct counted_region_vector regions, scratch;
};

/* Adds the layers that `function` has in `file`. */
MUST_CHECK struct error *layer_stack_add(struct layer_stack *stack,
                                         const struct instantiation *function,
                                         const struct covered_file *file);

/* Replaces `segments` by those of all layers, and empties the stack. */
MUST_CHECK struct error *layer_stack_flatten(struct layer_stack *stack,
                                             struct segment_vector *segments);

void layer_stack_destroy(struct layer_stack *stack);
