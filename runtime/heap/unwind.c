/*
 * Fast unwinding without frame pointers, for the preloaded runtime.
 *
 * libgcc's unwinder finds and interprets a function's unwind table anew for every frame. Yet at
 * nearly every call the outcome is just "the caller's frame is at rsp or rbp plus a constant". So
 * we ask libgcc once per return address and cache that rule. A stack with any other kind of frame,
 * such as a signal's, is left to libgcc entirely.
 */
#include "heap/stack.h"

#ifdef __x86_64__

enum {
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    DWARF_RETURN_ADDRESS = 16,
    DWARF_COLUMNS = 18,
};

enum saved {
    UNCHANGED,
    AT_OFFSET,
    FIRST_UNDEFINED = 6
};

/* libgcc has kept this interface unchanged since GCC 3.0, but declares it in no header. */
struct frame_state {
    void *cfa, *exception_data;
    long cfa_offset, arguments_size;
    long offsets[DWARF_COLUMNS];
    unsigned short cfa_register, return_column;
    char saved[DWARF_COLUMNS];
};

struct frame_state *__frame_state_for(void *pc, struct frame_state *state);
const void *_Unwind_Find_FDE(void *pc, void *bases[3]);

/*
 * A rule fits in a word with the upper part of its address, so the cache needs no lock. The layout
 * keeps the chain from one return address to the next short, as that chain is the whole cost.
 */
enum {
    SIZE_MASK = 0x1fffff, /* the constant, in words */
    FROM_FP = 1 << 21,
    OUTERMOST = 1 << 22,
    IRREGULAR = 1 << 23,
    FP_SHIFT = 24, /* where rbp was saved, in words below the caller's frame; 0 if it was not */
    FP_MASK = 0xff,
    TAG_SHIFT = 32,
    CACHE_BITS = 16,
    CACHE_SETS = 1 << CACHE_BITS,
    WORD = sizeof(uintptr_t),
};

static _Atomic uint64_t newer[CACHE_SETS], older[CACHE_SETS];

static bool fits(long bytes, long mask)
{
    return bytes > 0 && bytes % WORD == 0 && bytes / WORD <= mask;
}

static uint32_t ask_libgcc(uintptr_t return_address)
{
    void *const call = (void *)(return_address - 1), *bases[3];
    struct frame_state state;
    if (!_Unwind_Find_FDE(call, bases))
        return OUTERMOST;
    if (!__frame_state_for(call, &state))
        return IRREGULAR;
    if (state.saved[DWARF_RETURN_ADDRESS] >= FIRST_UNDEFINED)
        return OUTERMOST;
    const long fp_depth = state.saved[DWARF_RBP] == AT_OFFSET ? -state.offsets[DWARF_RBP] : 0;
    if (state.saved[DWARF_RETURN_ADDRESS] != AT_OFFSET ||
        state.offsets[DWARF_RETURN_ADDRESS] != -WORD || state.saved[DWARF_RSP] != UNCHANGED ||
        (state.cfa_register != DWARF_RSP && state.cfa_register != DWARF_RBP) ||
        (state.saved[DWARF_RBP] != UNCHANGED && !fits(fp_depth, FP_MASK)) ||
        !fits(state.cfa_offset, SIZE_MASK))
        return IRREGULAR;
    return (uint32_t)(state.cfa_offset / WORD | fp_depth / WORD << FP_SHIFT |
                      (state.cfa_register == DWARF_RBP ? FROM_FP : 0));
}

HOT_INLINE bool is_for(uint64_t entry, uintptr_t pc)
{
    return entry >> TAG_SHIFT == pc >> CACHE_BITS;
}

static __attribute__((noinline)) uint32_t learn_rule(uintptr_t pc)
{
    const size_t set = pc % CACHE_SETS;
    const uint64_t second = load_relaxed(&older[set]), first = load_relaxed(&newer[set]);
    if (is_for(second, pc))
        return (uint32_t)second;
    const uint32_t rule = ask_libgcc(pc);
    if (first)
        store_relaxed(&older[set], first);
    store_relaxed(&newer[set], pc >> CACHE_BITS << TAG_SHIFT | rule);
    return rule;
}

void pmh_unwind_with_cache(struct stack *stack, const struct caller *caller, size_t limit)
{
    const uintptr_t *sp = (const uintptr_t *)caller->sp;
    uintptr_t pc = caller->pc, fp = caller->fp;
    uint64_t hash = stack->hash;
    size_t depth = 0;
    uint32_t rule = 0;
    while (pc >= CACHE_SETS && depth < limit) {
        hash = hash_frame(hash, stack->frames[depth++] = pc);
        const uint64_t entry = load_relaxed(&newer[pc % CACHE_SETS]);
        rule = likely(is_for(entry, pc)) ? (uint32_t)entry : learn_rule(pc);
        if (unlikely(rule & (FROM_FP | OUTERMOST | IRREGULAR))) {
            if (!(rule & FROM_FP))
                break;
            sp = (const uintptr_t *)fp;
        }
        pc = sp[(ptrdiff_t)(rule & SIZE_MASK) - 1];
        sp += rule & SIZE_MASK;
        const uintptr_t saved_fp = sp[-(ptrdiff_t)(rule >> FP_SHIFT)];
        fp = rule >> FP_SHIFT ? saved_fp : fp;
    }
    if (unlikely(rule & IRREGULAR))
        pmh_unwind_with_libgcc(stack, caller, limit);
    else
        stack_finish(stack, hash, depth, !(rule & OUTERMOST) && pc >= CACHE_SETS);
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

#else

void pmh_unwind_with_cache(struct stack *stack, const struct caller *caller, size_t limit)
{
    pmh_unwind_with_libgcc(stack, caller, limit);
}

void pmh_unwind_forget(void)
{
}

#endif
