/*
 * Fast unwinding, with or without frame pointers.
 *
 * An unwinder finds and interprets a function's unwind table anew for every frame. Yet at nearly
 * every call the outcome is just "the caller's frame is at the stack or frame pointer plus a
 * constant". So we read the table once per return address, and cache that rule. A stack with any
 * other kind of frame, such as a signal's, is left to libgcc if the program has it.
 */
#include "heap/stack.h"
#include "heap/unwind_tables.h"

/*
 * A rule fits in a word with the upper part of its address, so the cache needs no lock. The layout
 * keeps the chain from one return address to the next short, as that chain is the whole cost.
 */
enum {
    WORD = sizeof(uintptr_t),
#ifdef __x86_64__
    OFFSET_BITS = 20, /* the constant, in words */
#else
    OFFSET_BITS = 14,
#endif
    OFFSET_MASK = (1 << OFFSET_BITS) - 1,
    FROM_FP = 1 << OFFSET_BITS,
    SAVES_FP = 2 << OFFSET_BITS,
    KIND_SHIFT = OFFSET_BITS + 2, /* enum frame_kind */
    KIND_MASK = 3 << KIND_SHIFT,
    /*
     * In words below the CFA. On x86-64 it is the place of the frame pointer, and the return
     * address is always first. On aarch64 it is that of the return address, with the frame pointer
     * below.
     */
    DEPTH_SHIFT = OFFSET_BITS + 4,
    DEPTH_MASK = (1 << (32 - DEPTH_SHIFT)) - 1,
    TRACE_DISTANCE_BITS = 16,
    FRAMES_THAT_CHOOSE_A_TRACE = 3,
    TAG_SHIFT = 32,
    CACHE_BITS = 16,
    CACHE_SETS = 1 << CACHE_BITS,
};

static _Atomic uint64_t newer[CACHE_SETS], older[CACHE_SETS];

static bool fits(int64_t bytes, int64_t mask)
{
    return bytes >= 0 && bytes % WORD == 0 && bytes / WORD <= mask;
}

static uint32_t pack(struct frame_rule rule)
{
#ifdef __x86_64__
    const int64_t depth = rule.fp_depth;
    const bool is_usual = rule.return_address_depth == WORD;
#else
    const int64_t depth = rule.return_address_depth;
    const bool is_usual = rule.fp_depth == 0 || rule.fp_depth == depth + WORD;
#endif
    if (rule.kind != FRAME_REGULAR)
        return (uint32_t)rule.kind << KIND_SHIFT;
    if (!is_usual || !fits(depth, DEPTH_MASK) || !fits(rule.cfa_offset, OFFSET_MASK))
        return FRAME_IRREGULAR << KIND_SHIFT;
    return (uint32_t)(rule.cfa_offset / WORD | depth / WORD << DEPTH_SHIFT |
                      (rule.cfa_is_from_fp ? FROM_FP : 0) | (rule.fp_depth ? SAVES_FP : 0));
}

HOT_INLINE size_t set_of(uintptr_t pc)
{
    return pc / CALL_STEP % CACHE_SETS;
}

HOT_INLINE bool is_for(uint64_t entry, uintptr_t pc)
{
    return entry >> TAG_SHIFT == pc >> CACHE_BITS;
}

static __attribute__((noinline)) uint32_t learn_rule(uintptr_t pc)
{
    const size_t set = set_of(pc);
    const uint64_t second = load_relaxed(&older[set]), first = load_relaxed(&newer[set]);
    if (is_for(second, pc))
        return (uint32_t)second;
    const uint32_t rule = pack(pmh_frame_rule_at(pc - 1));
    if (first)
        store_relaxed(&older[set], first);
    store_relaxed(&newer[set], pc >> CACHE_BITS << TAG_SHIFT | rule);
    return rule;
}

HOT_INLINE uint32_t rule_for(uintptr_t pc)
{
    const uint64_t entry = load_relaxed(&newer[set_of(pc)]);
    return likely(is_for(entry, pc)) ? (uint32_t)entry : learn_rule(pc);
}

/* Those of one frame, and where on the stack they were read. */
struct registers {
    uintptr_t pc, fp;
    const uintptr_t *sp;
    const uintptr_t *pc_source, *fp_source;
};

HOT_INLINE struct registers step(struct registers at, uint32_t rule)
{
    const uintptr_t *base = rule & FROM_FP ? (const uintptr_t *)at.fp : at.sp;
    const uintptr_t *cfa = base + (rule & OFFSET_MASK);
#ifdef __x86_64__
    const uintptr_t *pc = cfa - 1, *fp = cfa - (rule >> DEPTH_SHIFT);
#else
    const uintptr_t *pc = cfa - (rule >> DEPTH_SHIFT), *fp = pc - 1;
#endif
    fp = rule & SAVES_FP ? fp : at.fp_source;
    return (struct registers){without_signature(*pc), *fp, cfa, pc, fp};
}

HOT_INLINE struct registers registers_of(const struct caller *caller)
{
#ifdef __x86_64__
    const size_t words = 2;
#else
    const size_t words = (rule_for(caller->entry_pc) >> DEPTH_SHIFT) + 1;
#endif
    const uintptr_t *frame = caller->frame;
    return (struct registers){caller_pc(caller), frame[0], frame + words, frame + 1, frame};
}

/* It stops at the first difference, so it reads only what unwinding would. */
HOT_INLINE bool trace_holds(const struct trace *trace)
{
    for (size_t i = 0; i < trace->count; i++) {
        const uint64_t word = trace->words[i], distance = (uint16_t)word;
        if (unlikely((trace->frame[distance] << TRACE_DISTANCE_BITS | distance) != word))
            return false;
    }
    return true;
}

struct trace *pmh_trace_for(struct trace *traces, const struct caller *caller, uint64_t seed)
{
    struct registers at = registers_of(caller);
    const uint64_t tag = hash_frame(seed + caller->flags, (uintptr_t)at.sp);
    uint64_t hash = hash_frame(tag, at.pc);
    for (int i = 1; i < FRAMES_THAT_CHOOSE_A_TRACE && at.pc >= CACHE_SETS; i++) {
        const uint32_t rule = rule_for(at.pc);
        if (unlikely(rule & KIND_MASK))
            break;
        at = step(at, rule);
        hash = hash_frame(hash, at.pc);
    }
    struct trace *trace = &traces[hash % TRACE_COUNT];
    if (unlikely(trace->frame != caller->frame || trace->tag != tag || !trace_holds(trace))) {
        trace->tag = tag;
        trace->context = NULL;
    }
    return trace;
}

/* Returns the new count, which stays above the capacity once something did not fit. */
HOT_INLINE size_t add_to_trace(struct trace *trace, size_t count, const uintptr_t *frame,
                               const uintptr_t *source)
{
    const size_t distance = (size_t)(source - frame);
    if (unlikely(count >= TRACE_CAPACITY || distance >> TRACE_DISTANCE_BITS))
        return TRACE_CAPACITY + 1;
    trace->words[count] = *source << TRACE_DISTANCE_BITS | distance;
    return count + 1;
}

static bool is_for_libgcc(enum frame_kind kind)
{
#ifdef __x86_64__
    return kind == FRAME_IRREGULAR && pmh_can_unwind();
#else /* The kernel's return from a signal handler has no table here, but libgcc knows it. */
    return (kind == FRAME_IRREGULAR || !INSTRUMENTED) && pmh_can_unwind();
#endif
}

void pmh_unwind(struct stack *stack, const struct caller *caller, size_t limit, struct trace *trace)
{
    const uintptr_t *const frame = caller->frame;
    struct registers at = registers_of(caller);
    uint64_t hash = stack->hash;
    size_t depth = 0, traced = add_to_trace(trace, 0, frame, at.pc_source);
    enum frame_kind kind = FRAME_REGULAR;
    while (at.pc >= CACHE_SETS && depth < limit) {
        hash = hash_frame(hash, stack->frames[depth++] = at.pc);
        const uint32_t rule = rule_for(at.pc);
        if (unlikely(rule & KIND_MASK)) {
            kind = (rule & KIND_MASK) >> KIND_SHIFT;
            break;
        }
        if (rule & FROM_FP)
            traced = add_to_trace(trace, traced, frame, at.fp_source);
        at = step(at, rule);
        traced = add_to_trace(trace, traced, frame, at.pc_source);
    }
    stack->depth = depth;
    stack->flags = caller->flags;
    if (kind == FRAME_REGULAR && at.pc >= CACHE_SETS)
        stack->flags |= HEAP_STACK_CUT;
    const bool is_stuck = kind == FRAME_IRREGULAR || kind == FRAME_WITHOUT_TABLE;
    trace->frame = NULL;
    if (unlikely(is_stuck) && is_for_libgcc(kind)) {
        pmh_unwind_with_libgcc(stack, caller, limit);
    } else if (unlikely(is_stuck) && INSTRUMENTED) {
        pmh_unwind_by_frame_pointers(stack, at.fp, (uintptr_t)at.sp, limit);
    } else {
        stack->hash = hash_finish(hash, stack->flags);
        trace->frame = traced <= TRACE_CAPACITY ? frame : NULL;
        trace->count = traced;
    }
}

void pmh_unwind_forget(void)
{
    for (size_t i = 0; i < CACHE_SETS; i++) {
        if (load_relaxed(&newer[i])) { /* which leaves unused pages untouched */
            store_relaxed(&newer[i], 0);
            if (load_relaxed(&older[i]))
                store_relaxed(&older[i], 0);
        }
    }
}
