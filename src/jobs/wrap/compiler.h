/* Finds out whether a compiler's command line links a profiling runtime, and which. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct compiler_call {
    const char *const *words; /* the compiler and its arguments, as they will be run */
    size_t count;
    const char *const *expanded; /* the same, with the words of @files in their place */
    size_t expanded_count;
};

/* All false for a call that links neither runtime. */
struct link_job {
    bool profile; /* libclang_rt.profile, or rustc's copy of it, for count profiles */
    bool heap;    /* libclang_rt.memprof */
    bool gcov;    /* libclang_rt.profile is also needed for --coverage */
    bool is_static;
    bool by_rustc;
    unsigned llvm; /* the compiler's LLVM release, or 0 if it does not say */
    char target[64];
};

/* A look at the arguments alone: false if they rule linking out. */
bool compiler_may_link(const char *const *words, size_t count);

/*
 * Runs the compiler to ask it, but only if the arguments suggest an instrumented link. Fails only
 * if it cannot be started: a compiler that dislikes the call will say so when it is run for real.
 */
MUST_CHECK struct error *compiler_link_job(const struct compiler_call *call, struct link_job *job);

/* Asks for the release and the target alone. */
MUST_CHECK struct error *compiler_identify(const char *compiler, struct link_job *job);

/* Where further options can go: at the end, or before a "--". */
size_t compiler_options_end(const struct compiler_call *call);
