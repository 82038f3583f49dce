/*
 * Reads .eh_frame, as far as unwinding from a call needs it. An instrumented C program has no
 * unwinder, and libgcc's cannot tell us its rules on aarch64. It takes no lock and no memory.
 */
#pragma once

#include "heap/base.h"

enum frame_kind {
    FRAME_REGULAR,
    FRAME_OUTERMOST,
    FRAME_IRREGULAR, /* such as a signal's, or one that is described by an expression */
    FRAME_WITHOUT_TABLE,
};

/* The CFA is the stack pointer of the caller. Depths are bytes below it, and 0 means not saved. */
struct frame_rule {
    enum frame_kind kind;
    bool cfa_is_from_fp; /* and not from the stack pointer */
    int64_t cfa_offset;
    int64_t fp_depth, return_address_depth;
};

/* The rule that holds while the instruction at `pc` runs. */
struct frame_rule pmh_frame_rule_at(uintptr_t pc);
