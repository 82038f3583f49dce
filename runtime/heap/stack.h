/* Capturing the call stack of an allocation, by unwind tables: see unwind.c. */
#pragma once

#include "format/heap_extension.h"
#include "heap/base.h"

enum {
    STACK_CAPACITY = 1024,
    TRACE_CAPACITY = 132, /* so that a trace fills an odd number of cache lines */
    TRACE_COUNT = 256,
    STACK_OF_MAPPING = 1 << 16, /* a flag beside those of enum heap_context_flag */
#ifdef __x86_64__
    CALL_STEP = 1, /* from a return address back into the call */
#else
    CALL_STEP = 4,
#endif
};

/* The entry point of the runtime that the program called. Stacks start at its caller. */
struct caller {
    const uintptr_t *frame; /* the saved frame pointer, and then the return address */
    uint32_t flags;         /* for the stack */
#ifndef __x86_64__
    uintptr_t entry_pc; /* only its unwind table tells where that frame ends */
#endif
};

#ifdef __x86_64__
#define CALLER_WITH(flags) (&(const struct caller){__builtin_frame_address(0), flags})

HOT_INLINE uintptr_t without_signature(uintptr_t return_address)
{
    return return_address;
}
#else
HOT_INLINE uintptr_t pc_after_prologue(const void *frame)
{
    uintptr_t pc;
    __asm__ volatile("adr %0, 1f\n1:" : "=r"(pc) : "r"(frame));
    return pc;
}

#define CALLER_WITH(flags)                                     \
    (&(const struct caller){__builtin_frame_address(0), flags, \
                            pc_after_prologue(__builtin_frame_address(0))})

HOT_INLINE uintptr_t without_signature(uintptr_t return_address)
{
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link)); /* XPACLRI, which older processors skip */
    return link;
}
#endif

#define CALLER CALLER_WITH(0)

HOT_INLINE uintptr_t caller_pc(const struct caller *caller)
{
    return without_signature(caller->frame[1]);
}

struct stack {
    uint64_t hash; /* of the frames and the flags, starting from a seed */
    size_t depth;
    uint32_t flags;
    uintptr_t frames[STACK_CAPACITY]; /* return addresses, innermost first */
};

/*
 * The words of the stack that an unwinding has read. If they are all the same again, so is its
 * result, and comparing them is quick since no load waits for another. That saves a quarter of the
 * CPU time of preloaded duktape.
 */
struct trace {
    const uintptr_t *frame; /* of the entry point; NULL if the trace is empty */
    uint64_t tag;           /* of all else that the result depends on */
    struct context *context;
    size_t count;
    uint64_t words[TRACE_CAPACITY]; /* the value, and in 16 bits its distance from `frame` */
};

struct stack_bounds {
    uintptr_t low, high;
};

/* Of this thread. The first call allocates, so it must be made inside the runtime. */
struct stack_bounds pmh_stack_bounds(void);
/* Whether the program has libgcc's unwinder. */
bool pmh_can_unwind(void);

/*
 * Chooses among TRACE_COUNT traces. The result has a context if it is that of this call. If not,
 * pass it to pmh_unwind and then set its context.
 */
struct trace *pmh_trace_for(struct trace *traces, const struct caller *caller, uint64_t seed);
/* These fill in `stack` with 1 to `limit` frames. Its hash must hold the seed. */
void pmh_unwind(struct stack *stack, const struct caller *caller, size_t limit,
                struct trace *trace);
void pmh_unwind_with_libgcc(struct stack *stack, const struct caller *caller, size_t limit);
/* Goes on with a stack by frame pointers, from `frame` above `sp`. Its hash must hold the seed. */
void pmh_unwind_by_frame_pointers(struct stack *stack, uintptr_t frame, uintptr_t sp, size_t limit);
/* Call this after code was unloaded. */
void pmh_unwind_forget(void);

HOT_INLINE uint64_t hash_frame(uint64_t hash, uintptr_t frame)
{
    hash = (hash ^ frame) * UINT64_C(0x9fb21c651e98df25);
    return hash << 29 | hash >> 35;
}

HOT_INLINE uint64_t hash_finish(uint64_t hash, uint32_t flags)
{
    return hash_frame(hash, flags) | 1; /* tables use 0 for nothing */
}

static inline void stack_rehash(struct stack *stack, uint64_t seed)
{
    for (size_t i = 0; i < stack->depth; i++)
        seed = hash_frame(seed, stack->frames[i]);
    stack->hash = hash_finish(seed, stack->flags);
}
