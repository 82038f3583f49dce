/* What `profmill wrap` does to a compiler's command line. */
#pragma once

#include "base/warn.h"
#include "jobs/wrap/call.h"

/*
 * Adds what an instrumented compile needs for right counts and stacks, and gives an instrumented
 * link our runtimes. One that uses a heap profile gets what its hints need. Any other call stays as
 * it is.
 */
MUST_CHECK struct error *wrap_call(struct compiler_call *call, const struct warnings *warnings);

/* Gives our runtime to a crate that is not instrumented itself, but whose dependencies are. */
MUST_CHECK struct error *wrap_plain_rustc_link(struct compiler_call *call,
                                               const struct warnings *warnings);
