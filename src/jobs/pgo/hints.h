/*
 * Which cold blocks really got a hint. One heap profile says what is cold. A second, of the
 * finished program, shows which allocations went through the cold half of runtime/hints.
 */
#pragma once

#include "heap/model/profile.h"
#include "jobs/build/build.h"

struct cold_thresholds {
    unsigned lifetime; /* in seconds */
    float density;     /* in accesses per byte and second */
};

/* Clang's defaults are for programs that run for many minutes. These fit a run of any length. */
struct cold_thresholds cold_thresholds_for(uint64_t duration_ms);

enum hint_fate {
    HINT_GIVEN,
    HINT_MALLOC,   /* not operator new */
    HINT_SHARED,   /* the same call also allocates blocks that are not cold */
    HINT_UNCLONED, /* the same, although the build has ThinLTO */
    HINT_LIBRARY,  /* in code that the build did not compile */
    HINT_OTHER,    /* mostly an `invoke`, which LLVM does not hint */
    HINT_FATE_COUNT,
};

/* The cold contexts with one fate and one innermost line of the project's own code. */
struct hint_site {
    enum hint_fate fate;
    uint64_t bytes;
    const char *place; /* "file:line  function" */
};

struct hint_sites {
    VECTOR(struct hint_site) sites; /* by fate, and then the largest first */
    struct arena memory;
};

struct hint_evidence {
    const struct heap_profile *profiled, *finished; /* both with HEAP_DETAIL_SOURCE */
    const struct path_list *binaries;               /* the project's, sorted */
    struct cold_thresholds thresholds;
    bool has_thin_lto;
};

/* `sites` is zeroed. */
MUST_CHECK struct error *hint_sites_find(struct hint_sites *sites,
                                         const struct hint_evidence *evidence);

void hint_sites_destroy(struct hint_sites *sites);
