/* Where the run job delivers the profiles of its command. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* An exec starts a new process here, although the pid stays. */
struct run_process {
    size_t serial;       /* from 1, and the same for all of its modules */
    size_t parent;       /* the serial of the instrumented process that started it, or 0 */
    struct span command; /* the arguments, each ended by a NUL; empty if they are not known */
};

/* What one process counted in one module: the program or a library. */
struct run_profile {
    struct span raw;    /* the contents of a raw file */
    const char *source; /* names it in messages */
    struct run_process process;
    const char *module_path; /* absolute, or NULL if it is not known */
    struct span build_id;    /* empty if the module has none */
};

struct run_sink {
    /*
     * Called from several threads, perhaps more than once for a process and module. The profile
     * lasts for the call. An error names the source, and counts as a loss; only ERROR_NO_MEMORY
     * ends the job.
     */
    struct error *(*add)(void *context, const struct run_profile *profile);
    void *context;
};
