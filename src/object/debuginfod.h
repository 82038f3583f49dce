/*
 * Downloads by build id, through elfutils' client and its cache. The client brings about thirty
 * libraries with it, so it is loaded on first use instead of at every start.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum debuginfod_kind {
    DEBUGINFOD_DEBUG_FILE,
    DEBUGINFOD_EXECUTABLE,
};

/*
 * Asks the servers in $DEBUGINFOD_URLS. `*path` becomes that of the cached copy, for the caller to
 * free, and stays NULL if no server has the file. Having or reaching no server is an error.
 */
MUST_CHECK struct error *debuginfod_fetch(struct span build_id, enum debuginfod_kind kind,
                                          char **path);
