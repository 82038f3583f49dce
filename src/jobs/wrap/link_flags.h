/* The compiler flags that link our runtimes in place of LLVM's. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "jobs/wrap/compiler.h"

struct link_flags {
    VECTOR(const char *) words;
    struct arena memory;
};

/* ERROR_UNSUPPORTED means that there is no runtime of ours for the job's compiler or target. */
MUST_CHECK struct error *link_flags_for(const struct link_job *job, struct link_flags *flags);

void link_flags_destroy(struct link_flags *flags);
