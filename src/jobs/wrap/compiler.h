/* Finds out whether a compiler's command line links a profiling runtime, and which. */
#pragma once

#include "jobs/wrap/call.h"

/* All false for a call that links neither runtime. */
struct link_job {
    bool profile; /* libclang_rt.profile, or rustc's copy of it, for count profiles */
    bool heap;    /* libclang_rt.memprof */
    bool gcov;    /* libclang_rt.profile stays in the link, for objects built with --coverage */
    bool is_static, has_sysroot;
    bool lacks_libc;
    bool is_dynamic_program, is_library;
    bool is_for_one_link; /* and not for `profmill flags`, whose result may go to any */
    bool by_rustc;
    unsigned llvm; /* the compiler's LLVM release, or 0 if it does not say */
    char target[64];
    const char *heap_libraries[6]; /* that clang links along with its heap runtime; ends in NULL */
};

/* A look at clang's arguments alone: false if they rule linking out. */
bool clang_may_link(const struct compiler_call *call);

/* What rustc's arguments ask for. */
struct rustc_call {
    bool coverage, pgo;
    bool generates_code; /* it does not only check the source or answer a question */
    bool links;
};

struct rustc_call rustc_call_read(const struct compiler_call *call);

/*
 * Runs the compiler to ask it, but only if the arguments suggest an instrumented link. Fails only
 * if it cannot be started: a compiler that dislikes the call will say so when it is run for real.
 */
MUST_CHECK struct error *compiler_link_job(const struct compiler_call *call, struct link_job *job);

/* Asks for the release and the target alone. */
MUST_CHECK struct error *compiler_identify(const struct compiler_call *call, struct link_job *job);
