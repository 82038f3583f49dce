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

/* A rule fits in a word with the upper part of its address, so the cache needs no lock. */
enum step {
    FROM_SP,
    FROM_FP,
    OUTERMOST,
    IRREGULAR
};

enum {
    STEP_MASK = 3,
    FP_SHIFT = 2, /* where rbp was saved, in words below the caller's frame; 0 if it was not */
    FP_MASK = 0xff,
    SIZE_SHIFT = 10, /* the constant, in words */
    SIZE_MASK = 0x3fffff,
    TAG_SHIFT = 32,
    CACHE_BITS = 15,
    CACHE_SETS = 1 << CACHE_BITS,
    WORD = sizeof(uintptr_t),
};

static _Alignas(CACHE_LINE) _Atomic uint64_t cache[CACHE_SETS][2];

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
    return (uint32_t)(state.cfa_offset / WORD << SIZE_SHIFT | fp_depth / WORD << FP_SHIFT |
                      (state.cfa_register == DWARF_RBP ? FROM_FP : FROM_SP));
}

static __attribute__((noinline)) uint32_t learn_rule(uintptr_t pc)
{
    _Atomic uint64_t *set = cache[pc % CACHE_SETS];
    const uint32_t rule = ask_libgcc(pc);
    store_relaxed(&set[1], load_relaxed(&set[0]));
    store_relaxed(&set[0], pc >> CACHE_BITS << TAG_SHIFT | rule);
    return rule;
}

HOT_INLINE uint32_t rule_at(uintptr_t pc)
{
    _Atomic uint64_t *set = cache[pc % CACHE_SETS];
    uint64_t entry = load_relaxed(&set[0]);
    if (unlikely(entry >> TAG_SHIFT != pc >> CACHE_BITS))
        entry = load_relaxed(&set[1]);
    return likely(entry >> TAG_SHIFT == pc >> CACHE_BITS) ? (uint32_t)entry : learn_rule(pc);
}

void pmh_unwind_with_cache(struct stack *stack, const struct caller *caller, size_t limit)
{
    uintptr_t pc = caller->pc, sp = caller->sp, fp = caller->fp;
    uint64_t hash = stack->hash;
    size_t depth = 0;
    while (pc >= CACHE_SETS && depth < limit) {
        hash = hash_frame(hash, stack->frames[depth++] = pc);
        const uint32_t rule = rule_at(pc);
        if (unlikely((rule & STEP_MASK) == IRREGULAR)) {
            pmh_unwind_with_libgcc(stack, caller, limit);
            return;
        }
        pc = 0;
        if (unlikely((rule & STEP_MASK) == OUTERMOST))
            break;
        sp = ((rule & STEP_MASK) == FROM_FP ? fp : sp) + (uintptr_t)(rule >> SIZE_SHIFT) * WORD;
        const uintptr_t *frame = (const uintptr_t *)sp;
        const ptrdiff_t fp_depth = rule >> FP_SHIFT & FP_MASK;
        const uintptr_t saved_fp = frame[-fp_depth];
        fp = fp_depth ? saved_fp : fp;
        pc = frame[-1];
    }
    stack_finish(stack, hash, depth, pc >= CACHE_SETS);
}

void pmh_unwind_forget(void)
{
    for (size_t i = 0; i < CACHE_SETS; i++) {
        if (load_relaxed(&cache[i][0])) { /* which leaves unused pages untouched */
            store_relaxed(&cache[i][0], 0);
            store_relaxed(&cache[i][1], 0);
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
