/*
 * Capturing the call stack of an allocation.
 *
 * Instrumented programs are walked by their frame pointers. Other programs have none to rely on,
 * so the preloaded runtime follows their unwind tables: see unwind.c.
 */
#pragma once

#include "heap/base.h"

enum {
    STACK_CAPACITY = 1024,
#ifdef __x86_64__
    CALL_STEP = 1, /* from a return address back into the call */
#else
    CALL_STEP = 4,
#endif
};

/* The registers of the code that called an entry point. Stacks start here, outside the runtime. */
struct caller {
    uintptr_t pc, fp, sp;
};

#define CALLER                                                              \
    (&(const struct caller){(uintptr_t)__builtin_return_address(0),         \
                            *(const uintptr_t *)__builtin_frame_address(0), \
                            (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(uintptr_t)})

struct stack {
    uint64_t hash; /* of the frames and `cut`, starting from a seed */
    size_t depth;
    bool cut;
    uintptr_t frames[STACK_CAPACITY]; /* return addresses, innermost first */
};

struct stack_bounds {
    uintptr_t low, high;
};

/* Of this thread. Zero until pmh_find_stack_bounds. */
extern THREAD_LOCAL struct stack_bounds pmh_stack_bounds;

/* Calls malloc. */
void pmh_find_stack_bounds(void);
/* Whether the program has libgcc's unwinder. */
bool pmh_can_unwind(void);

/* These fill in `stack` with 1 to `limit` frames. Its hash must hold the seed. */
void pmh_unwind_with_libgcc(struct stack *stack, const struct caller *caller, size_t limit);
void pmh_unwind_with_cache(struct stack *stack, const struct caller *caller, size_t limit);
/* Call this after code was unloaded. */
void pmh_unwind_forget(void);

HOT_INLINE uint64_t hash_frame(uint64_t hash, uintptr_t frame)
{
    hash = (hash ^ frame) * UINT64_C(0x9fb21c651e98df25);
    return hash << 29 | hash >> 35;
}

HOT_INLINE void stack_finish(struct stack *stack, uint64_t hash, size_t depth, bool cut)
{
    stack->hash = hash_frame(hash, cut) | 1; /* tables use 0 for nothing */
    stack->depth = depth;
    stack->cut = cut;
}

static inline void stack_rehash(struct stack *stack, uint64_t seed)
{
    for (size_t i = 0; i < stack->depth; i++)
        seed = hash_frame(seed, stack->frames[i]);
    stack_finish(stack, seed, stack->depth, stack->cut);
}

/*
 * Code without frame pointers leaves anything in that register, so each frame must lie above the
 * last and inside the thread's stack. On another stack, such as a coroutine's, nothing is known.
 */
HOT_INLINE void stack_walk(struct stack *stack, const struct caller *caller, size_t limit)
{
    const uintptr_t top = pmh_stack_bounds.high - 2 * sizeof(uintptr_t);
    uintptr_t below = caller->sp - 1, frame = caller->fp;
    uint64_t hash = hash_frame(stack->hash, stack->frames[0] = caller->pc);
    size_t depth = 1;
    bool cut = below < pmh_stack_bounds.low || below > top;
    while (!cut && frame > below && frame <= top) {
        if (unlikely(depth == limit)) {
            cut = true;
            break;
        }
        const uintptr_t *saved = (const uintptr_t *)frame;
        hash = hash_frame(hash, stack->frames[depth++] = saved[1]);
        below = frame;
        frame = saved[0];
    }
    stack_finish(stack, hash, depth, cut);
}
