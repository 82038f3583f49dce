/*
 * The call stacks of a heap profile, as one tree. A stack is its innermost frame on top of the
 * stack of its caller, and is known by a number: equal stacks have equal numbers, and a caller's
 * number is smaller than its callee's. To go through the frames, innermost first:
 *
 *     for (uint32_t s = context->stack; s != HEAP_EMPTY_STACK; s = heap_stack_caller(stacks, s))
 *         use(heap_stack_top(stacks, s));
 *
 * An address in inlined code is several frames: all but the outermost of them are `is_inline`.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

struct heap_frame {
    /* How clang finds the call again. */
    uint64_t guid;        /* of the function: see heap_guid() */
    uint32_t line_offset; /* from the function's first line */
    uint32_t column;
    bool is_inline;  /* the function is inlined into that of the next frame */
    bool is_process; /* it stands for a process, under stacks that a report keeps apart */

    /* What people want to know. Each is NULL or 0 if it is unknown or was not asked for. */
    uint32_t line;
    const char *function; /* mangled */
    const char *file;
    const char *module; /* the path of the binary, or else its build id in hex */
    uint64_t address;   /* within the module; only where there is no `function` */
};

enum {
    HEAP_EMPTY_STACK = 0,
    HEAP_DEPTH_LIMIT = 1 << 16, /* frames in a stack */
};

struct heap_stack_node {
    uint32_t caller;
    uint32_t frame;
    uint32_t depth;
};

/* Zeroed, it holds just the empty stack. */
struct heap_stacks {
    VECTOR(struct heap_frame) frames;     /* distinct; equal strings have equal pointers */
    VECTOR(struct heap_stack_node) nodes; /* stack N is at N - 1 */
    VECTOR(const char *) strings;
    struct map frame_map, branch_map, string_map;
    struct arena arena;
};

/* The index of an equal frame in `frames`, where it is copied with its strings if it is new. */
MUST_CHECK struct error *heap_frame_add(struct heap_stacks *stacks, const struct heap_frame *frame,
                                        uint32_t *index);

/* Changes `*stack` to the stack that has one more frame on top. */
MUST_CHECK struct error *heap_stack_push(struct heap_stacks *stacks, uint32_t *stack,
                                         uint32_t frame);

/* The same for `count` frames, which are listed innermost first. */
MUST_CHECK struct error *heap_stack_push_all(struct heap_stacks *stacks, uint32_t *stack,
                                             const uint32_t *frames, size_t count);

/* The arguments of one heap_stack_push_all(). */
struct heap_push {
    const uint32_t *frames;
    uint32_t count; /* falls to 0 */
    uint32_t stack;
};

/* Faster than one after the other, since a few dozen stacks can wait for memory together. */
MUST_CHECK struct error *heap_stack_push_batch(struct heap_stacks *stacks, struct heap_push *pushes,
                                               size_t count);

/* These three are not for the empty stack. */
static inline uint32_t heap_stack_caller(const struct heap_stacks *stacks, uint32_t stack)
{
    return stacks->nodes.items[stack - 1].caller;
}

static inline uint32_t heap_stack_top_index(const struct heap_stacks *stacks, uint32_t stack)
{
    return stacks->nodes.items[stack - 1].frame;
}

static inline const struct heap_frame *heap_stack_top(const struct heap_stacks *stacks,
                                                      uint32_t stack)
{
    return &stacks->frames.items[heap_stack_top_index(stacks, stack)];
}

static inline uint32_t heap_stack_depth(const struct heap_stacks *stacks, uint32_t stack)
{
    return stack == HEAP_EMPTY_STACK ? 0 : stacks->nodes.items[stack - 1].depth;
}

/* A total order that depends on the frames alone, not on when they were added. */
int heap_stack_compare(const struct heap_stacks *stacks, uint32_t a, uint32_t b);

void heap_stacks_destroy(struct heap_stacks *stacks);

/* Drops what compilers append to the name of a function's copy: ".llvm.123", ".part.0". */
struct span heap_canonical_name(struct span function);

uint64_t heap_guid(struct span function);
